//go:build interop

package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"roost/app/api"
)

// BenchmarkMailAirtimeBesidePython sends 40 bytes at SF9 between peers who know each other, and counts both ends.
func BenchmarkMailAirtimeBesidePython(b *testing.B) {
	air := newChannel(b, "4")
	atSF9 := strings.NewReplacer("spreadingfactor = 7", "spreadingfactor = 9", "bandwidth = 250000", "bandwidth = 125000")
	var roosts [2]*node
	var pythons [2]*mailPeer
	for i := range 2 {
		roosts[i] = newNode(b)
		roosts[i].run("config", "set", "spore.radio=off")
		roosts[i].serve(air.radio(fmt.Sprint(i), "--sf", "9", "--bw", "125000")...)
		pythons[i] = startMailPeer(b, rnsDirectory(b, alone, atSF9.Replace(rnode(air.port(fmt.Sprint(2+i))))))
	}
	roosts[1].run("announce")
	ours := func(text string) {
		to := "@" + roosts[1].status().LXMFAddress
		roosts[0].run("send", to, text, "--wait", "read")
	}
	theirs := func(text string) {
		pythons[0].do("send", "to", pythons[1].address, "method", "packet", "text", text)
		pythons[0].await("delivered", text)
	}
	ours("hello")
	// Writing makes a node visible, and its announces are no part of a message's cost.
	for _, n := range roosts {
		n.run("config", "set", "visible=false")
	}
	pythons[0].insist("announce", pythons[1].address, func() { pythons[1].do("announce", "name", "Pia") })
	theirs("hello")

	spent := func(first int) (seconds float64) {
		const searchSize = 21 // the frame in which a node that has just started asks for a replica
		for _, f := range decode[frame](b, air.server.lines()) {
			if (f.Radio == first || f.Radio == first+1) && f.Bytes != searchSize {
				seconds += f.AirtimeMS / 1000
			}
		}
		return seconds
	}
	oursBefore, theirsBefore := spent(0), spent(2)
	for b.Loop() {
		ours(randomText(40))
		theirs(randomText(40))
	}
	b.ReportMetric((spent(0)-oursBefore)/float64(b.N), "roost-s")
	b.ReportMetric((spent(2)-theirsBefore)/float64(b.N), "python-s")
}

// BenchmarkMailRateBesidePython times 40-byte messages over loopback, from the first send to the last proof.
// Both sides have the same number of writers, each of which hands over its next message when the last was taken.
func BenchmarkMailRateBesidePython(b *testing.B) {
	for _, writers := range []int{1, 8} {
		b.Run(fmt.Sprint("writers=", writers), func(b *testing.B) { mailRate(b, writers) })
	}
}

func mailRate(b *testing.B, writers int) {
	const count = 1000
	roostAddress, pythonAddress := freeAddress(b), freeAddress(b)
	bo, ada := newNode(b).serve("--listen", roostAddress), newNode(b).serve("--connect", roostAddress)
	to := "@" + bo.status().LXMFAddress
	ada.run("send", to, "hello", "--wait", "read")
	bo.run("send", "@"+ada.status().LXMFAddress, "hello", "--wait", "read")
	conn, err := (&cli{dir: ada.dir}).dial()
	must(b, err)
	defer conn.Close()

	receiver := startMailPeer(b, rnsDirectory(b, alone, tcpServer(pythonAddress)))
	sender := startMailPeer(b, rnsDirectory(b, alone, tcpClient(pythonAddress)))
	sender.insist("announce", receiver.address, func() { receiver.do("announce", "name", "Pia") })
	receiver.insist("announce", sender.address, func() { sender.do("announce", "name", "Pol") })
	sender.do("flood", "to", receiver.address, "count", "1")
	sender.await("flooded", "")

	var ours, theirs float64
	oursBefore := processorTime(b, ada.server, bo.server)
	theirsBefore := processorTime(b, sender.process, receiver.process)
	for b.Loop() {
		began := time.Now()
		floodMail(b, conn, to, count, writers)
		ours += time.Since(began).Seconds()
		sent, err := api.History.Call(conn, api.HistoryQuery{Target: to, Limit: count})
		must(b, err)
		if i := slices.IndexFunc(sent, func(m api.Message) bool { return m.State != api.Read }); i >= 0 {
			b.Fatalf("the clock was stopped before the proof of %+v", sent[i])
		}
		sender.do("flood", "to", receiver.address, "count", fmt.Sprint(count), "writers", fmt.Sprint(writers))
		theirs += sender.await("flooded", "").Seconds
	}
	b.ReportMetric(count*float64(b.N)/ours, "roost-msg/s")
	b.ReportMetric(count*float64(b.N)/theirs, "python-msg/s")
	each := func(total time.Duration) float64 { return total.Seconds() * 1000 / count / float64(b.N) }
	b.ReportMetric(each(processorTime(b, ada.server, bo.server)-oursBefore), "roost-cpu-ms/msg")
	b.ReportMetric(each(processorTime(b, sender.process, receiver.process)-theirsBefore), "python-cpu-ms/msg")
}

// floodMail returns once each writer's last message is proven.
func floodMail(b *testing.B, conn api.Conn, to string, count, writers int) {
	lasts, errs := make([]api.Message, writers), make([]error, writers)
	var writing sync.WaitGroup
	for w := range writers {
		writing.Go(func() {
			for n := w; n < count && errs[w] == nil; n += writers {
				lasts[w], errs[w] = api.Send.Call(conn, api.Outgoing{Target: to, Text: fmt.Sprintf("%40d", n)})
			}
		})
	}
	writing.Wait()
	must(b, errors.Join(errs...))
	for _, last := range lasts {
		for {
			m, err := api.GetMessage.Call(conn, api.MessageID{ID: last.ID})
			must(b, err)
			if m.State == api.Read {
				break
			}
			<-conn.Changed()
		}
	}
}

// processorTime is what some running programs have used, by Linux's count in hundredths of a second.
func processorTime(b *testing.B, programs ...*process) (total time.Duration) {
	for _, p := range programs {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
		must(b, err)
		var user, system time.Duration
		_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
		must(b, err)
		total += (user + system) * 10 * time.Millisecond
	}
	return total
}
