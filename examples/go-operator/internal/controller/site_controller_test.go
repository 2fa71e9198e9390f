package controller

import (
	"os"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	demov1 "example.com/go-operator/api/v1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASiteGetsADeployment(t *testing.T) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Fatal("run this under `sim envtest --`, or set KUBEBUILDER_ASSETS")
	}
	must(t, demov1.AddToScheme(scheme.Scheme))
	environment := &envtest.Environment{CRDDirectoryPaths: []string{"../../config/crd/bases"}}
	began := time.Now()
	config, err := environment.Start()
	must(t, err)
	t.Logf("started in %f s", time.Since(began).Seconds())
	t.Cleanup(func() { must(t, environment.Stop()) })
	cluster, err := client.New(config, client.Options{})
	must(t, err)

	site := &demov1.Site{ObjectMeta: metav1.ObjectMeta{Name: "blog", Namespace: "default"}}
	site.Spec.Image = "blog:1"
	must(t, cluster.Create(t.Context(), site))
	key := client.ObjectKeyFromObject(site)
	_, err = (&SiteReconciler{Client: cluster}).Reconcile(t.Context(), ctrl.Request{NamespacedName: key})
	must(t, err)

	deployment := &appsv1.Deployment{}
	must(t, cluster.Get(t.Context(), key, deployment))
	if image := deployment.Spec.Template.Spec.Containers[0].Image; image != site.Spec.Image {
		t.Errorf("the image is %q", image)
	}
}
