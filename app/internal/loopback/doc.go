// Package loopback has only tests and benchmarks: real nodes, with their
// databases on disk, that meet Python peers and each other over loopback TCP.
package loopback
