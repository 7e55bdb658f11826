package spore

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

// grid lays radios out six to a row, each in range of those within reach.
func (w *world) grid(reach float64) {
	for i := range w.radios {
		for j := range i {
			w.air.SetHears(i, j, math.Hypot(float64(i%6-j%6), float64(i/6-j/6)) <= reach)
		}
	}
}

// postAround has a different node post every half hour, and returns the share of deliveries made.
func (w *world) postAround(posts int) float64 {
	for i := range posts {
		w.radios[i*7%len(w.radios)].post(Draft{Text: fmt.Sprintf("post %d: the road is open as far as the bridge", i)})
		w.run(30 * time.Minute)
	}
	w.run(time.Hour)
	delivered := 0
	for _, s := range w.radios {
		delivered += len(s.messages)
	}
	return float64(delivered) / float64(posts*(len(w.radios)-1))
}

func TestLossyMeshDeliversPosts(t *testing.T) {
	slow(t)
	for _, reach := range []float64{1, 1.5} {
		w := newWorld(t, 2)
		w.addRadios(30)
		w.grid(reach)
		w.air.SetLoss(0.2)
		w.run(3 * time.Hour)
		share := w.postAround(20)
		var airtime time.Duration
		for _, s := range w.radios {
			airtime += s.airtime
		}
		t.Logf("reach %.1f: delivered %.2f %%, %.1f s an hour a node", reach, 100*share, airtime.Seconds()/30/14)
		if share < 0.99 || share > 1 {
			t.Errorf("reach %.1f: delivered %.2f %%", reach, 100*share)
		}
	}
}

func TestDampingHalvesTransmissionsInACrowd(t *testing.T) {
	slow(t)
	const posts, nodes = 10, 30
	w := newWorld(t, 3)
	w.addRadios(nodes)
	w.air.SetLoss(0.2)
	w.run(4 * time.Hour)
	for _, s := range w.radios {
		s.sent = nil
	}
	share := w.postAround(posts)
	copies, sync := 0, 0
	for _, s := range w.radios {
		copies += len(s.sentOf("data"))
		sync += len(s.sentOf("inv")) + len(s.sentOf("want"))
	}
	// Plain flooding has every node that gets a post send it once.
	t.Logf("%d copies and %d INVs and WANTs against %d for plain flooding; delivered %.2f %%", copies, sync, posts*nodes, 100*share)
	if copies+sync > posts*nodes/2 || share < 0.99 {
		t.Fail()
	}
}

func TestCarrierJoinsTwoIslands(t *testing.T) {
	w := newWorld(t, 4)
	nodes := w.addRadios(7)
	west, east, carrier := nodes[:3], nodes[3:6], nodes[6]
	moor := func(island []*station, near bool) {
		for _, s := range island {
			w.air.SetHears(s.radio, carrier.radio, near)
		}
	}
	for _, a := range west {
		must(t, a.Follow(w.now, "tides"))
		for _, b := range east {
			must(t, b.Follow(w.now, "tides"))
			w.air.SetHears(a.radio, b.radio, false)
		}
	}
	moor(east, false)
	w.run(6 * time.Hour)
	west[0].post(Draft{Topic: "tides", Text: "high at six"})
	east[0].post(Draft{Topic: "tides", Text: "low at noon"})
	w.run(time.Hour)
	for _, island := range [][]*station{east, west} {
		moor(nodes[:6], false)
		w.run(5 * time.Hour)
		moor(island, true)
		w.run(90 * time.Minute)
	}
	east[2].expect("low at noon", "high at six")
	west[2].expect("high at six", "low at noon")
	carrier.expect()
}

func TestLargeMessageDecodesOneWayAtThirtyPercentLoss(t *testing.T) {
	w := newWorld(t, 5)
	sender, listener := w.addRadios(1)[0], w.addRadios(1)[0]
	listener.queue = nil // it never transmits
	w.air.SetLoss(0.3)
	text := strings.Repeat("0123456789", 2048)
	sender.post(Draft{Text: text})
	w.run(3 * time.Hour)
	listener.restart()
	w.run(6 * time.Hour)
	listener.expect(text)
	if held := listener.Counters().Held; held != 1 {
		t.Errorf("%d envelopes are held, want only the decoded one", held)
	}
}

func TestSettledNodeIsQuiet(t *testing.T) {
	slow(t)
	const hours = 24
	w := newWorld(t, 6)
	nodes := w.addRadios(30)
	w.grid(1.5)
	w.run(12 * time.Hour)
	for _, s := range nodes {
		s.airtime, s.store.writes = 0, 0
	}
	w.run(hours * time.Hour)
	var worst time.Duration
	writes := 0
	for _, s := range nodes {
		worst, writes = max(worst, s.airtime/hours), max(writes, s.store.writes)
	}
	t.Logf("the busiest node: %v an hour, %d records a day", worst, writes*24/hours)
	if worst >= 3*time.Second || writes > 300 {
		t.Fail()
	}
	for id, until := range nodes[0].transient.All() {
		if w.now.Sub(until) > sweepEvery || until.Sub(w.now) > day {
			t.Fatalf("announce %s is remembered until %v from now", id, until.Sub(w.now))
		}
	}
}

func TestMailCrossesARadioChainToAStranger(t *testing.T) {
	w := newWorld(t, 7)
	nodes := w.addRadios(4)
	w.grid(1)
	w.air.SetLoss(0.1)
	w.run(5 * time.Hour)
	first, last := nodes[0], nodes[3]
	first.strangers.Delete(last.Address())
	tag := first.write(last, "are you there?")
	w.run(time.Hour)
	last.expect("are you there?")
	first.expectState(tag, Acknowledged)
}

func TestFileCrossesALossyRadio(t *testing.T) {
	w := newWorld(t, 8)
	nodes := w.addRadios(2)
	w.air.SetLoss(0.2)
	w.run(time.Hour)
	data := []byte(strings.Repeat("contour ", 500))
	shared, err := nodes[0].Share(w.now, Draft{Tag: 1, Peer: nodes[1].Address()}, "map.txt", data)
	must(t, err)
	w.run(20 * time.Minute)
	nodes[1].Fetch(w.now, shared.Magnet)
	w.run(5 * time.Hour)
	if got, err := nodes[1].ReadFile(shared.Magnet); err != nil || string(got) != string(data) {
		t.Fatalf("%v; progress %+v", err, nodes[1].files[shared.Magnet])
	}
}
