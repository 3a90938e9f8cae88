// Package watch keeps a Store equal to a cluster, and says for each kind how far that holds.
//
// One watcher for each kind lists it and then follows it, through a client-go reflector. A monitor
// probes the server meanwhile, because an open watch shows neither a dead connection nor an expired
// login. While the server is lost the watchers rest; when it is back, each lists again.
//
// The package only reads, and never reads Secrets or ConfigMaps. It knows nothing of how objects
// are joined, judged or shown.
package watch
