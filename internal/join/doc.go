// Package join links objects into the things that an operator thinks of: a Cluster with its deployments,
// a set with its mirror and template, a machine with its mirror, infra machine and Node. It also tracks
// which groups a change touches. It finds no faults, and what it hands out is immutable.
package join
