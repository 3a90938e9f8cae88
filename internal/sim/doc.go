// Package sim is a cluster that needs no cluster: an in-process API server, stand-ins for the
// controllers that act on machines, and ready-made clusters for the demo and for benchmarks.
//
// The stand-ins repeat what the real controllers were seen to do, faults included. They run against
// the in-process server or a real one. The ready-made clusters are made by those same controllers
// from a scripted history, so they are shaped as a cluster would shape them and are at rest.
//
// The package is linked into the product: it opens no file and no socket.
package sim
