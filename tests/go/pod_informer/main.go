// Pod_informer is client-go's side of the informer benchmark. It does over protobuf what
// bench/informer.c does, and lives here to share this module's pinned client-go.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: pod_informer PODS MORE")
	}
	pods, more := must(strconv.Atoi(os.Args[1])), must(strconv.Atoi(os.Args[2]))
	var changes, whole, sum int
	count := func(object any) {
		pod := object.(*corev1.Pod)
		changes++
		sum += must(strconv.Atoi(pod.Annotations["sequence"]))
		if len(pod.ManagedFields) > 0 && len(pod.Spec.Containers) > 1 {
			whole++
		}
		if changes == pods || changes == pods+more {
			fmt.Println(whole, sum)
		}
	}

	config := must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	config.ContentType = runtime.ContentTypeProtobuf
	config.DisableCompression = true
	client := typed.NewForConfigOrDie(config).RESTClient()
	source := cache.NewListWatchFromClient(client, "pods", "", fields.Everything())
	informer := cache.NewSharedInformer(source, &corev1.Pod{}, 0)
	must(informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    count,
		UpdateFunc: func(_, object any) { count(object) },
	}))
	informer.RunWithContext(context.Background())
}
