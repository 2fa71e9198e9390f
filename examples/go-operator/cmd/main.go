// The Site operator. Each of its flags plants a bug.
package main

import (
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	demov1 "example.com/go-operator/api/v1"
	"example.com/go-operator/internal/controller"
)

func main() {
	bug := flag.Bool("bug", false, "rebuild the Deployment's whole spec on every reconcile")
	mergeBug := flag.Bool("merge-bug", false, "merge the Site's nodeSelector into the Deployment's")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))

	if err := run(*bug, *mergeBug); err != nil {
		ctrl.Log.Error(err, "the operator failed")
		os.Exit(1)
	}
}

func run(bug, mergeBug bool) error {
	if err := demov1.AddToScheme(scheme.Scheme); err != nil {
		return fmt.Errorf("registering the API: %w", err)
	}
	// With no metrics server it opens no port, so that runs can go side by side.
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	reconciler := &controller.SiteReconciler{Client: manager.GetClient(), Bug: bug, MergeBug: mergeBug}
	if err := reconciler.SetupWithManager(manager); err != nil {
		return fmt.Errorf("creating the controller: %w", err)
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
