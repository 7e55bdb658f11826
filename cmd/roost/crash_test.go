package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"roost/app/api"
)

var kills = flag.Int("kills", 15, "how many times TestKillsUnderLoad kills a node")

// writer sends numbered messages from a node until it is told to stop.
type writer struct {
	*node
	name     string
	accepted []string
	unsure   []string // the node died before it answered, so these may have been stored
	failure  error
}

func (w *writer) write(stop <-chan struct{}) {
	for i := 0; w.failure == nil; i++ {
		select {
		case <-stop:
			return
		case <-time.After(20 * time.Millisecond):
		}
		text := fmt.Sprint(w.name, " ", i)
		switch _, err := w.try("", "send", "ridge", text); {
		case err == nil:
			w.accepted = append(w.accepted, text)
		case strings.Contains(err.Error(), "stopped before it answered"):
			w.unsure = append(w.unsure, text)
		default:
			w.failure = err
		}
	}
}

func (n *node) textsFrom(name string) (texts []string) {
	for _, m := range list[api.Message](n, "log", "ridge") {
		if m.From == name {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// Two members write without pause while they and their replica are killed at
// random. A box index used twice would show as a lost or failed message.
func TestKillsUnderLoad(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	replica := newNode(t).serve("--replica", "--listen", address)
	ada := &writer{node: newNode(t).serve("--name", "ada", "--connect", address), name: "ada"}
	bo := &writer{node: newNode(t).serve("--name", "bo", "--connect", address), name: "bo"}
	ada.run("group", "create", "ridge")
	ada.admit(bo.node, 2)

	writers, nodes := []*writer{ada, bo}, []*node{ada.node, bo.node, replica}
	func() {
		stop := make(chan struct{})
		var writing sync.WaitGroup
		defer writing.Wait()
		defer close(stop)
		for _, w := range writers {
			writing.Go(func() { w.write(stop) })
		}
		random := rand.New(rand.NewPCG(1, 1))
		for i := range *kills {
			// Only a node that is in touch with the others is doing all that it can be killed in.
			for _, w := range writers {
				eventually(t, "the replica", func() bool { r := w.status().Replica; return r != nil && r.Connected })
			}
			time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
			n := nodes[i%len(nodes)]
			n.kill()
			n.serve()
			if n != replica { // after four kills it would spare its hub, until it is given the address again
				n.run("config", "set", "connect="+address)
			}
		}
	}()

	for i, w := range writers {
		must(t, w.failure)
		kept, reader := w.textsFrom(w.name), writers[1-i]
		if sure := slices.DeleteFunc(slices.Clone(kept), func(text string) bool { return slices.Contains(w.unsure, text) }); !slices.Equal(sure, w.accepted) {
			t.Fatalf("%s accepted %q and kept %q", w.name, w.accepted, kept)
		}
		w.awaitMessage("ridge", kept[len(kept)-1], api.Stored, api.Read)
		reader.awaitMessage("ridge", kept[len(kept)-1])
		if got := reader.textsFrom(w.name); !slices.Equal(got, kept) || len(slices.Compact(got)) != len(kept) {
			t.Errorf("%s wrote %q, and %s has %q", w.name, kept, reader.name, got)
		}
		t.Logf("%d kills; %s had %d messages accepted and %d unanswered, and %d arrived", *kills, w.name, len(w.accepted), len(w.unsure), len(kept))
	}
	for _, n := range nodes {
		report, _ := n.try("", "doctor") // a connection may still be on its way back
		mentions(t, report, "ok     database")
	}
}
