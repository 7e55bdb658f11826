package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"roost/app/api"
)

var stockOnly = keys{"pigeonhole.policy": "compatible"}

func (w world) delivery(n *node) string {
	return call(w, n, api.GetStatus, api.None{}).Replica.Delivery
}

// sentSince lists the kinds of packet that a node has sent since a time.
func (w world) sentSince(from time.Time, n *node) (kinds []string) {
	for _, p := range call(w, n, api.Traffic, api.TrafficQuery{}) {
		if p.Direction == "out" && !p.Time.Before(from) {
			kinds = append(kinds, p.Kind)
		}
	}
	return kinds
}

func TestOneTransmissionServesAllListeners(t *testing.T) {
	w := newWorld(t, 1, 0)
	hub := w.node("hub", quietRadio(7, 10).with(keys{"replica": "true"}))
	members := w.group(quietRadio(7, 10), "ada", "bo", "cy", "dee")
	w.everyoneHears("from", members...)
	w.run(31 * time.Minute)
	from := w.now
	w.check(members[0].say("ridge", "once"))
	w.hears(5*time.Second, "once", members...)
	for _, n := range w.nodes {
		want := map[*node][]string{hub: {"broadcast"}, members[0]: {"request"}}[n]
		if got := w.sentSince(from, n); !slices.Equal(got, want) {
			t.Errorf("%s sent %q, want %q", n.name, got, want)
		}
	}
	if state := members[0].line("once").State; state != api.Stored {
		t.Errorf("the writer shows it as %s", state)
	}
}

func TestAMissedBroadcastIsRepeatedPromptly(t *testing.T) {
	w := newWorld(t, 1, 0)
	hub := w.node("hub", quietRadio(9, 1).with(keys{"replica": "true"}))
	members := w.group(quietRadio(9, 1), "ada", "bo", "cy")
	w.run(time.Hour)
	w.everyoneHears("from", members...)
	w.run(2 * time.Hour)
	w.setHears(hub, members[2], false)
	w.check(members[0].say("ridge", "missed"))
	w.hears(10*time.Second, "missed", members[1])
	w.setHears(hub, members[2], true)
	w.hears(25*time.Second, "missed", members[2])
}

func TestAStockReplicaGetsOnlyStockQueries(t *testing.T) {
	w := newWorld(t, 1, 0)
	hub := w.node("hub", quietRadio(7, 10).with(stockOnly).with(keys{"replica": "true"}))
	members := w.group(quietRadio(7, 10), "ada", "bo")
	from := w.now
	w.run(4 * time.Hour)
	w.everyoneHears("from", members...)
	for _, n := range w.nodes {
		if sent := w.sentSince(from, n); slices.Contains(sent, "broadcast") || n != hub && w.delivery(n) != "push" {
			t.Errorf("%s gets boxes by %s, and sent %q", n.name, w.delivery(n), sent)
		}
	}
}

func TestAStockClientIsPushedWhatOthersShare(t *testing.T) {
	w := newWorld(t, 1, 0)
	hub := w.node("hub", quietRadio(7, 10).with(keys{"replica": "true"}))
	members := []*node{w.node("ada", quietRadio(7, 10)), w.node("bo", quietRadio(7, 10)), w.node("stock", quietRadio(7, 10).with(stockOnly))}
	w.check(w.found("ridge", members...))
	for i := range 6 {
		w.run(20 * time.Minute)
		w.everyoneHears(fmt.Sprint(i), members...)
	}
	if a, b := w.delivery(members[0]), w.delivery(members[2]); a != "shared" || b != "push" {
		t.Errorf("ada gets boxes by %s and the stock client by %s", a, b)
	}

	w.check(hub.configure(stockOnly))
	w.run(time.Hour)
	w.everyoneHears("turned off", members...)
	if got := w.delivery(members[0]); got != "push" {
		t.Errorf("with sharing turned off, ada gets boxes by %s", got)
	}
}
