//go:build interop

package loopback

import "testing"

// Python's handler does no work, and its reply is one byte. Ours looks up one of 100,000 boxes and returns it.
func BenchmarkInteropReads(b *testing.B) {
	ours, address := readerOf(b, 100_000), freeAddress(b)
	server := call[string](startPython(b, false, listening(address)), "serve_empty", []byte{1})
	client := startPython(b, false, dialling(address))
	client.do("connect", server, false)
	roost, python := medians(b,
		func() float64 { return ours(5000) },
		func() float64 { return call[float64](client, "load", query(0, firstID), 500, inFlight) })
	b.ReportMetric(roost, "roost-reads/s")
	b.ReportMetric(python, "python-reads/s")
	b.ReportMetric(roost/python, "times-faster")
}
