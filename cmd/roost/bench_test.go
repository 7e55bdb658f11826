//go:build interop

package main

import (
	"crypto/rand"
	"encoding/binary"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"roost/proto/reticulum"
	"roost/radio/port"
)

var idleFor = flag.Duration("idle", time.Minute, "how long BenchmarkIdle watches; over an hour takes in the hourly writes")

// builtNode is a node of the binary that users get, which is smaller than the test's.
func builtNode(t testing.TB) *node {
	n := newNode(t)
	n.program = filepath.Join(t.TempDir(), "roost")
	succeed(t, exec.Command("go", "build", "-o", n.program, "."))
	return n
}

func startRnsd(t testing.TB, interfaces string) *process {
	config := rnsDirectory(t, relaying, interfaces)
	return start(t, exec.Command(python(), "-m", "RNS.Utilities.rnsd", "--config", config))
}

// BenchmarkRelay sends Link packets of 219 bytes between two TCP clients of
// roost serve and of rnsd, with at most 256 on the way.
func BenchmarkRelay(b *testing.B) {
	b.Run("rnsd", func(b *testing.B) {
		address := freeAddress(b)
		startRnsd(b, tcpServer(address))
		relayThrough(b, address)
	})
	b.Run("roost", func(b *testing.B) {
		address := freeAddress(b)
		builtNode(b).serve("--transport", "--listen", address)
		relayThrough(b, address)
	})
}

func relayThrough(b *testing.B, address string) {
	const window = 256
	events := make(chan port.Event, 4*window)
	from, to := port.Dial("from", "tcp", address, port.HDLC, events), port.Dial("to", "tcp", address, port.HDLC, events)
	defer from.Close()
	defer to.Close()
	link := linkBetween(b, from, to, events)
	// A relay cannot check a token, so the ends are spared making one.
	packet := slices.Concat([]byte{0x0c, 0}, link[:], make([]byte, 201))
	timeout := time.NewTimer(patience)
	sent, arrived := 0, 0
	for b.Loop() {
		for ; sent < arrived+window; sent++ {
			binary.BigEndian.PutUint64(packet[19:], uint64(sent))
			from.Send(packet)
		}
		for waiting := true; waiting; {
			select {
			case e := <-events:
				waiting = e.Port != to || len(e.Data) != len(packet)
			case <-timeout.C:
				b.Fatalf("%d of %d packets arrived", arrived, sent)
			}
		}
		arrived++
	}
	b.ReportMetric(float64(arrived)/b.Elapsed().Seconds(), "packets/s")
}

// linkBetween runs a stack on each port until one has a Link to the other.
func linkBetween(t testing.TB, from, to port.Port, events <-chan port.Event) reticulum.LinkID {
	stacks := map[port.Port]*reticulum.Stack{}
	for _, p := range []port.Port{from, to} {
		stacks[p] = reticulum.New(reticulum.Config{Identity: reticulum.NewIdentity(rand.Reader), Rand: rand.Reader, Unix: time.Now().Unix})
	}
	target, connected := stacks[to].Serve(reticulum.Name("roost.bench"), nil), 0
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		select {
		case e := <-events:
			switch e.Kind {
			case port.Frame:
				stacks[e.Port].Receive(time.Now(), 1, e.Data)
			case port.Up:
				stacks[e.Port].AddInterface(time.Now(), 1, reticulum.Interface{})
				if connected++; connected == 2 {
					stacks[to].Announce(time.Now(), target, 0)
					stacks[from].RequestPath(time.Now(), target)
				}
			}
		case <-time.After(10 * time.Millisecond):
		}
		for p, stack := range stacks {
			stack.Tick(time.Now())
			for _, event := range stack.Events() {
				switch e := event.(type) {
				case reticulum.Announced:
					if p == from && e.Address == target {
						_, err := stack.OpenLink(time.Now(), target, reticulum.Options{})
						must(t, err)
					}
				case reticulum.LinkUp:
					if p == to {
						return e.Link
					}
				}
			}
			for _, s := range stack.Sends() {
				p.Send(s.Frame)
				stack.Sent(time.Now(), s.Ticket)
			}
		}
	}
	t.Fatal("no Link came up")
	return reticulum.LinkID{}
}

// BenchmarkIdle watches roost serve and rnsd side by side, each a relay with a
// TCP port and a virtual RNode on a channel of its own. roost is also a replica.
func BenchmarkIdle(b *testing.B) {
	n := builtNode(b).serve(newChannel(b, "1").radio("0", "--transport", "--replica", "--listen", freeAddress(b))...)
	n.awaitInterface("radio", online)
	pids := map[string]int{"roost": n.server.Process.Pid, "rnsd": startRnsd(b, tcpServer(freeAddress(b))+rnode(newChannel(b, "1").port("0"))).Process.Pid}
	time.Sleep(20 * time.Second) // starting is not idling
	before := map[string]usageSoFar{}
	for name, pid := range pids {
		before[name] = usageOf(b, pid)
	}
	if before["roost"].writtenBytes == 0 {
		b.Fatal("the new database was not counted as written; set TMPDIR to a place on a disk")
	}
	for b.Loop() {
		time.Sleep(*idleFor)
	}
	for name, pid := range pids {
		now := usageOf(b, pid)
		b.ReportMetric(100*(now.cpuSeconds-before[name].cpuSeconds)/b.Elapsed().Seconds(), name+"-%core")
		b.ReportMetric(now.residentBytes/1e6, name+"-MB")
		b.ReportMetric(now.anonymousBytes/1e6, name+"-own-MB")
		b.ReportMetric((now.writtenBytes-before[name].writtenBytes)/1e6/b.Elapsed().Hours(), name+"-written-MB/h")
	}
}

type usageSoFar struct {
	cpuSeconds     float64
	residentBytes  float64
	anonymousBytes float64 // the rest of what is resident is program files, of which the kernel maps more or less
	writtenBytes   float64
}

func usageOf(t testing.TB, pid int) usageSoFar {
	words := func(file string) []string {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		must(t, err)
		return strings.Fields(string(text))
	}
	number := func(word string) float64 {
		x, err := strconv.ParseFloat(word, 64)
		must(t, err)
		return x
	}
	after := func(all []string, label string) float64 { return number(all[slices.Index(all, label)+1]) }
	var cpu unix.Timespec                              // /proc counts in hundredths of a second, which is more than an idle minute takes
	must(t, unix.ClockGettime(int32(^pid<<3|2), &cpu)) // as clock_getcpuclockid(3) names a process's clock
	return usageSoFar{
		cpuSeconds:     float64(cpu.Nano()) / 1e9,
		residentBytes:  1024 * after(words("status"), "VmRSS:"),
		anonymousBytes: 1024 * after(words("status"), "RssAnon:"),
		writtenBytes:   after(words("io"), "write_bytes:"),
	}
}
