// Informer follows one namespace's ConfigMaps with client-go over protobuf, and prints a line for
// each response it gets and each handler call, until it is stopped.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

type reporter struct{ next http.RoundTripper }

func (r reporter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err == nil {
		query := request.URL.Query()
		fmt.Printf("RESPONSE watch=%s initial=%s %s\n", query.Get("watch"),
			query.Get("sendInitialEvents"), response.Header.Get("Content-Type"))
	}
	return response, err
}

func report(what string, object any) {
	if unknown, isUnknown := object.(cache.DeletedFinalStateUnknown); isUnknown {
		object = unknown.Obj
	}
	configMap := object.(*corev1.ConfigMap)
	fmt.Println(what, configMap.Name, configMap.Data["k"])
}

func main() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return reporter{next} })
	client := typed.NewForConfigOrDie(config).RESTClient()

	source := cache.NewListWatchFromClient(client, "configmaps", os.Args[1], fields.Everything())
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source,
		ObjectType:    &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { report("ADD", object) },
			UpdateFunc: func(_, object any) { report("UPDATE", object) },
			DeleteFunc: func(object any) { report("DELETE", object) },
		},
	})

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go informer.RunWithContext(ctx)
	if cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		fmt.Println("SYNCED")
	}
	<-ctx.Done()
}
