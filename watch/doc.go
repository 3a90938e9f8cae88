// Package watch keeps a Store equal to a cluster, and says for each kind how far that holds.
//
// One watcher for each kind and namespace lists it and then follows it, through a client-go
// reflector. Watches are short, so one that dies alone or loses its permission is noticed. A monitor
// probes the server whenever it has been quiet. While the server is lost the watchers wait; when it
// is back, each lists again.
//
// The package only reads, and never reads Secrets or ConfigMaps. It knows nothing of how objects
// are joined, judged or shown.
//
// Another module can call Connect, and build clients from Connection.Config that fail with a clear
// message, follow a new login and never wait for a hanging credential plugin. It cannot implement
// Store or make use of Connection.Run, since objects and their health are internal types. For the
// fleet itself, use the JSON output of the commands.
package watch
