//go:build interop

package main

import (
	"bytes"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"roost/app/api"
)

var fileSize = flag.Int("file-size", 16<<20, "the bytes in the file of BenchmarkFileOverTCP")

// BenchmarkFileOverTCP sends a file, and a line straight after it.
func BenchmarkFileOverTCP(b *testing.B) {
	b.Run("to the host", func(b *testing.B) {
		address, reader := freeAddress(b), withHistory(b, 1)
		reader.serve("--listen", address, "--replica")
		sendFile(b, address, reader)
	})
	b.Run("through a hub", func(b *testing.B) {
		address, reader, hub := freeAddress(b), withHistory(b, 1), builtNode(b)
		hub.program = reader.program
		hub.serve("--listen", address, "--replica")
		reader.serve("--connect", address)
		sendFile(b, address, reader)
	})
}

func sendFile(b *testing.B, replica string, reader *node) {
	file, data, sender := filepath.Join(b.TempDir(), "file"), make([]byte, *fileSize), builtNode(b)
	rand.Read(data)
	must(b, os.WriteFile(file, data, 0o600))
	sender.program = reader.program
	sender.serve("--connect", replica)
	reader.admit(sender, 2)
	conn := reader.attach()
	arrives := func(wanted func(api.Message) bool) api.Message {
		for ; ; time.Sleep(50 * time.Millisecond) {
			lines, err := api.History.Call(conn, api.HistoryQuery{Target: "ridge", Limit: 5})
			must(b, err)
			if i := slices.IndexFunc(lines, wanted); i >= 0 {
				return lines[i]
			}
		}
	}
	began := time.Now()
	sender.run("send", "ridge", "--yes", "--file", file)
	typed := time.Now()
	sender.run("send", "ridge", "after the file")
	arrives(func(m api.Message) bool { return m.Text == "after the file" })
	b.ReportMetric(time.Since(typed).Seconds(), "line-s")
	whole := arrives(func(m api.Message) bool { return m.File != nil && m.File.Name == "file" })
	b.ReportMetric(time.Since(began).Seconds(), "file-s")
	if saved, err := reader.command("save", fmt.Sprint(whole.ID), "-").Output(); err != nil || !bytes.Equal(saved, data) {
		b.Fatalf("%d bytes came, and %v", len(saved), err)
	}
	b.ReportMetric(sender.peakMB(), "sender-peak-MB")
	b.ReportMetric(reader.peakMB(), "reader-peak-MB")
}
