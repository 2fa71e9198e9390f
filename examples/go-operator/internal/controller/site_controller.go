// Package controller reconciles Sites.
package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	demov1 "example.com/go-operator/api/v1"
)

const (
	containerName = "web"
	siteLabel     = "demo.example.com/site"
)

// SiteReconciler keeps a Deployment for each Site, and reports its rollout.
type SiteReconciler struct {
	client.Client

	// Bug plants a needless write.
	Bug bool
	// MergeBug plants a stale field.
	MergeBug bool
}

// SetupWithManager has a change to a Site, or to its Deployment, start a reconcile.
func (r *SiteReconciler) SetupWithManager(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&demov1.Site{}).Owns(&appsv1.Deployment{}).Complete(r)
}

// Reconcile brings one Site's Deployment and status up to date.
func (r *SiteReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	site := &demov1.Site{}
	if err := r.Get(ctx, request.NamespacedName, site); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !site.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, nil
	}

	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: site.Name, Namespace: site.Namespace}}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, deployment, func() error {
		if r.Bug {
			// The bug: a spec built from scratch lacks the server's defaults, so it never equals the stored one,
			// and every reconcile sends an update that changes nothing.
			deployment.Spec = appsv1.DeploymentSpec{}
		}
		oldSelector := deployment.Spec.Template.Spec.NodeSelector
		setOwnFields(&deployment.Spec, site)
		if r.MergeBug && oldSelector != nil {
			// The bug: a key that the Site no longer has stays in the Deployment.
			maps.Copy(oldSelector, site.Spec.NodeSelector)
			deployment.Spec.Template.Spec.NodeSelector = oldSelector
		}
		return ctrl.SetControllerReference(site, deployment, r.Scheme())
	})
	if err != nil {
		return ctrl.Result{}, fmt.Errorf("writing the Deployment: %w", err)
	}

	if meta.SetStatusCondition(&site.Status.Conditions, readiness(site, deployment)) {
		if err := r.Status().Update(ctx, site); err != nil {
			return ctrl.Result{}, fmt.Errorf("writing the status: %w", err)
		}
	}
	return ctrl.Result{}, nil
}

// setOwnFields leaves alone what the server defaulted and what others added, such as a sidecar.
func setOwnFields(spec *appsv1.DeploymentSpec, site *demov1.Site) {
	spec.Replicas = &site.Spec.Replicas
	spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{siteLabel: site.Name}}
	metav1.SetMetaDataLabel(&spec.Template.ObjectMeta, siteLabel, site.Name)

	pod := &spec.Template.Spec
	pod.NodeSelector = site.Spec.NodeSelector
	index := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == containerName })
	if index < 0 {
		index = len(pod.Containers)
		pod.Containers = append(pod.Containers, corev1.Container{Name: containerName})
	}
	pod.Containers[index].Image = site.Spec.Image
}

func readiness(site *demov1.Site, deployment *appsv1.Deployment) metav1.Condition {
	condition := metav1.Condition{
		Type:               demov1.ConditionReady,
		Status:             metav1.ConditionFalse,
		Reason:             "RollingOut",
		ObservedGeneration: site.Generation,
	}
	status, wanted := deployment.Status, site.Spec.Replicas
	isCurrent := status.ObservedGeneration == deployment.Generation
	if isCurrent && status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted {
		condition.Status = metav1.ConditionTrue
		condition.Reason = "RolledOut"
	}
	return condition
}
