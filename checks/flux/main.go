// Applies releases in order with Flux's own package, as a Kustomization with `prune: true` would, to the cluster of
// KUBECONFIG. Each argument is a file of manifests. It prints, as JSON, the error of each release or an empty string.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	"github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

const (
	group      = "kustomize.toolkit.fluxcd.io"
	controller = "kustomize-controller"
	name       = "release"
	namespace  = "flux-system"
)

type kustomization struct {
	manager   *ssa.ResourceManager
	inventory map[string]*unstructured.Unstructured
}

func main() {
	cluster, err := client.New(config.GetConfigOrDie(), client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	poller := polling.NewStatusPoller(cluster, cluster.RESTMapper(), polling.Options{})
	it := kustomization{manager: ssa.NewResourceManager(cluster, poller, ssa.Owner{Field: controller, Group: group})}

	var failures []string
	for _, path := range os.Args[1:] {
		failure := ""
		if err := it.reconcile(context.Background(), read(path)); err != nil {
			failure = err.Error()
		}
		failures = append(failures, failure)
	}
	if err := json.NewEncoder(os.Stdout).Encode(failures); err != nil {
		log.Fatal(err)
	}
}

func read(path string) []*unstructured.Unstructured {
	file, err := os.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	objects, err := utils.ReadObjects(file)
	if err != nil {
		log.Fatal(err)
	}
	return objects
}

func (it *kustomization) reconcile(ctx context.Context, objects []*unstructured.Unstructured) error {
	it.manager.SetOwnerLabels(objects, name, namespace)
	if err := normalize.UnstructuredList(objects); err != nil {
		return err
	}
	if _, err := it.manager.ApplyAllStaged(ctx, objects, applyOptions()); err != nil {
		return err
	}

	earlier := it.inventory
	it.inventory = map[string]*unstructured.Unstructured{}
	for _, object := range objects {
		it.inventory[utils.FmtUnstructured(object)] = object
	}
	var dropped []*unstructured.Unstructured
	for id, object := range earlier {
		if it.inventory[id] == nil {
			dropped = append(dropped, object)
		}
	}
	_, err := it.manager.DeleteAll(ctx, dropped, ssa.DeleteOptions{
		PropagationPolicy: metav1.DeletePropagationBackground,
		Inclusions:        it.manager.GetOwnerLabels(name, namespace),
		Exclusions:        marks("prune", "disabled", "reconcile", "disabled", "ssa", "Ignore"),
	})
	return err
}

// The settings of kustomize-controller with its default flags.
func applyOptions() ssa.ApplyOptions {
	options := ssa.DefaultApplyOptions()
	options.WaitInterval = 50 * time.Millisecond
	options.ExclusionSelector = marks("reconcile", "disabled", "ssa", "Ignore")
	options.IfNotPresentSelector = marks("ssa", "IfNotPresent")
	options.ForceSelector = marks("force", "enabled")
	options.Cleanup.Annotations = []string{corev1.LastAppliedConfigAnnotation}
	options.Cleanup.Exclusions = marks("ssa", "Merge")
	takeOver := func(operation metav1.ManagedFieldsOperationType, managers ...string) {
		for _, manager := range managers {
			taken := ssa.FieldManager{Name: manager, OperationType: operation}
			options.Cleanup.FieldManagers = append(options.Cleanup.FieldManagers, taken)
		}
	}
	takeOver(metav1.ManagedFieldsOperationApply, "kubectl")
	takeOver(metav1.ManagedFieldsOperationUpdate, "kubectl", "before-first-apply", controller)
	return options
}

// Flux's annotations, from keys and values in turn.
func marks(pairs ...string) map[string]string {
	marked := map[string]string{}
	for index := 0; index < len(pairs); index += 2 {
		marked[group+"/"+pairs[index]] = pairs[index+1]
	}
	return marked
}
