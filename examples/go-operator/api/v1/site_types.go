package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionReady is true once every replica runs the image that the Site asks for.
const ConditionReady = "Ready"

// SiteSpec says what to run.
type SiteSpec struct {
	// Image is the web server's container image.
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// Replicas is the number of Pods.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas int32 `json:"replicas"`

	// NodeSelector holds the labels that a Node needs to run the Pods.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
}

// SiteStatus says how far the rollout has come.
type SiteStatus struct {
	// Conditions holds the condition Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Site is a web site, which a Deployment of the same name serves.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   SiteSpec   `json:"spec"`
	Status SiteStatus `json:"status,omitempty"`
}

// SiteList is a list of Sites.
// +kubebuilder:object:root=true
type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Site `json:"items"`
}
