// Package object is the one form in which every other package sees a Kubernetes object, whether it
// came from a server or a file. Decode normalises API versions and keeps only what is used.
// Objects are immutable once decoded, so they can be shared between goroutines and snapshots.
package object
