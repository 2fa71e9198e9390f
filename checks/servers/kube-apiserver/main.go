// Command kube-apiserver is the real server, in the version that the chosen module file requires.
package main

import (
	"os"
	_ "time/tzdata" // A CronJob's time zone must not depend on this machine.

	"k8s.io/kubernetes/cmd/kube-apiserver/app"
)

func main() {
	if app.NewAPIServerCommand().Execute() != nil {
		os.Exit(1)
	}
}
