package operator

import (
	"context"
	"flag"
	"io"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var collectsGarbage = flag.Bool("collects-garbage", false, "the cluster has a garbage collector")

const patience = 2 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	poll := func(context.Context) (bool, error) { return holds(), nil }
	if wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, patience, true, poll) != nil {
		t.Fatalf("waited in vain for %s", what)
	}
}

func connect(t *testing.T, config *rest.Config) client.Client {
	made, err := client.New(config, client.Options{})
	must(t, err)
	return made
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name}
}

// runManager returns the function that stops it.
func runManager(t *testing.T, config *rest.Config) func() {
	config = rest.CopyConfig(config)
	config.UserAgent = "greeting-operator" // so that chaos can be confined to it
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Metrics:                 metrics.Options{BindAddress: "0"},
		LeaderElection:          true,
		LeaderElectionID:        "greetings",
		LeaderElectionNamespace: "default",
	})
	must(t, err)
	must(t, (&Reconciler{manager.GetClient()}).SetupWithManager(manager))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- manager.Start(ctx) }()
	return func() {
		cancel()
		must(t, <-done)
	}
}

type suite struct {
	*envtest.Environment
	admin client.Client
}

func TestOperator(t *testing.T) {
	ctrl.SetLogger(logr.Discard())
	AddToScheme(scheme.Scheme)
	s := suite{Environment: &envtest.Environment{
		CRDDirectoryPaths:        []string{"testdata"},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
	}}
	config, err := s.Start()
	must(t, err)
	defer func() { must(t, s.Stop()) }()
	s.admin = connect(t, config)

	stopManager := runManager(t, config)
	t.Run("reconciles", s.reconciles)
	t.Run("collects garbage only if asked to", s.collectsGarbage)
	stopManager()
	t.Run("validates", s.validates)
	t.Run("adds a user", s.addsAUser)
	t.Run("honours envtest's flags", s.honoursFlags)
	t.Run("restarts on the same data", s.restarts)
}

func (s suite) awaitText(t *testing.T, greeting *Greeting, expected string) *corev1.ConfigMap {
	text := &corev1.ConfigMap{}
	key := client.ObjectKeyFromObject(greeting)
	eventually(t, expected, func() bool {
		if s.admin.Get(t.Context(), key, text) != nil || s.admin.Get(t.Context(), key, greeting) != nil {
			return false
		}
		ready := meta.FindStatusCondition(greeting.Status.Conditions, "Ready")
		return text.Data["text"] == expected && ready != nil && ready.ObservedGeneration == greeting.Generation
	})
	return text
}

func (s suite) reconciles(t *testing.T) {
	greeting := &Greeting{ObjectMeta: named("first"), Spec: GreetingSpec{To: "world"}}
	must(t, s.admin.Create(t.Context(), greeting))
	if text := s.awaitText(t, greeting, "Hello, world"); !metav1.IsControlledBy(text, greeting) {
		t.Errorf("its owners are %v", text.OwnerReferences)
	}

	before := client.MergeFrom(greeting.DeepCopyObject().(*Greeting))
	greeting.Spec.To = "moon"
	must(t, s.admin.Patch(t.Context(), greeting, before))
	must(t, s.admin.Delete(t.Context(), s.awaitText(t, greeting, "Hello, moon")))
	s.awaitText(t, greeting, "Hello, moon")
}

func (s suite) collectsGarbage(t *testing.T) {
	greeting := &Greeting{ObjectMeta: named("brief"), Spec: GreetingSpec{To: "you"}}
	must(t, s.admin.Create(t.Context(), greeting))
	text := s.awaitText(t, greeting, "Hello, you")
	must(t, s.admin.Delete(t.Context(), greeting))
	isGone := func() bool {
		return errors.IsNotFound(s.admin.Get(t.Context(), client.ObjectKeyFromObject(text), text))
	}
	if *collectsGarbage {
		eventually(t, "the ConfigMap to go", isGone)
		return
	}

	// A collector would have acted in the time that this takes.
	later := &Greeting{ObjectMeta: named("later"), Spec: GreetingSpec{To: "them"}}
	must(t, s.admin.Create(t.Context(), later))
	s.awaitText(t, later, "Hello, them")
	if isGone() {
		t.Error("the ConfigMap was collected")
	}
}

func (s suite) validates(t *testing.T) {
	if err := s.admin.Create(t.Context(), &Greeting{ObjectMeta: named("empty")}); !errors.IsInvalid(err) {
		t.Errorf("a greeting to nobody gave %v", err)
	}
}

func (s suite) addsAUser(t *testing.T) {
	user, err := s.AddUser(envtest.User{Name: "reader", Groups: []string{"readers"}}, nil)
	must(t, err)
	reader := connect(t, user.Config())
	list := func() error { return reader.List(t.Context(), &GreetingList{}, client.InNamespace("default")) }
	if err := list(); !errors.IsForbidden(err) {
		t.Fatalf("without a role, a list gave %v", err)
	}

	rule := rbacv1.PolicyRule{APIGroups: []string{"example.com"}, Resources: []string{"greetings"}, Verbs: []string{"list"}}
	must(t, s.admin.Create(t.Context(), &rbacv1.Role{ObjectMeta: named("read"), Rules: []rbacv1.PolicyRule{rule}}))
	must(t, s.admin.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named("read"),
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "read"},
		Subjects:   []rbacv1.Subject{{Kind: "Group", Name: "readers"}},
	}))
	eventually(t, "the role", func() bool { return list() == nil })

	kubectl, err := user.Kubectl()
	must(t, err)
	output, _, err := kubectl.Run("get", "greetings", "--output=name")
	must(t, err)
	if names, _ := io.ReadAll(output); !strings.Contains(string(names), "greeting.example.com/first") {
		t.Errorf("kubectl printed %q", names)
	}
}

func (s suite) honoursFlags(t *testing.T) {
	service := &corev1.Service{ObjectMeta: named("web"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	must(t, s.admin.Create(t.Context(), service))
	if !netip.MustParsePrefix("10.0.0.0/24").Contains(netip.MustParseAddr(service.Spec.ClusterIP)) {
		t.Errorf("the cluster IP is %s", service.Spec.ClusterIP)
	}

	account := &corev1.ServiceAccount{ObjectMeta: named("robot")}
	token := &authenticationv1.TokenRequest{}
	must(t, s.admin.Create(t.Context(), account))
	must(t, s.admin.SubResource("token").Create(t.Context(), account, token))
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token.Status.Token}}
	must(t, s.admin.Create(t.Context(), review))
	if audiences := review.Status.Audiences; len(audiences) != 1 || audiences[0] != s.Config.Host {
		t.Errorf("the review is %+v", review.Status)
	}
}

func (s suite) restarts(t *testing.T) {
	must(t, s.ControlPlane.APIServer.Stop())
	must(t, s.ControlPlane.APIServer.Start())
	user, err := s.AddUser(envtest.User{Name: "again", Groups: []string{"system:masters"}}, nil)
	must(t, err)
	eventually(t, "the greeting from before", func() bool {
		greeting := &Greeting{ObjectMeta: named("first")}
		err := connect(t, user.Config()).Get(t.Context(), client.ObjectKeyFromObject(greeting), greeting)
		return err == nil && greeting.Spec.To == "moon"
	})
}
