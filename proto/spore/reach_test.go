package spore

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func hidden(s *station) { s.cfg.Hidden = true }

func TestAHiddenNodeRelaysAndTellsNothing(t *testing.T) {
	w := newWorld(t, 1)
	a, quiet, b := w.add("a"), w.add("quiet", hidden), w.add("b")
	must(t, quiet.Follow(w.now, "news"))
	quiet.up(radioInterface(t))
	quiet.up(Interface{Name: "usb", Medium: Folder})
	w.connect(a, quiet)
	w.connect(quiet, b)
	a.post(Draft{Text: "through"})
	a.write(quiet, "are you there?")
	a.post(Draft{Peer: quiet.Address(), Text: "in clear", Clear: true})
	w.run(2 * day)
	b.expect("through")
	for _, send := range quiet.sent {
		if bytes.Contains(send.Frame, quiet.publicKey()) {
			t.Fatalf("its key went on %s", send.Interface)
		}
	}
	quiet.SetHidden(w.now, false)
	w.run(time.Minute)
	if p, _ := b.Peer(quiet.Address()); p.Name != "quiet" || !slices.Contains(quiet.texts(), "are you there?") {
		t.Fatalf("once shown: %+v, %q", p, quiet.texts())
	}
}

func TestAHiddenNodeCorrespondsWithoutItsName(t *testing.T) {
	w := newWorld(t, 1)
	quiet, b := w.add("quiet", hidden), w.add("b")
	w.connect(quiet, b)
	w.run(time.Second)
	quiet.write(b, "out")
	w.run(10 * day)
	tag := b.write(quiet, "back")
	w.run(time.Minute)
	b.expect("out")
	quiet.expect("back")
	b.expectState(tag, Acknowledged)
	if slices.ContainsFunc(quiet.sent, func(s Send) bool { return bytes.Contains(s.Frame, []byte("quiet")) }) {
		t.Error("its name was sent")
	}
}

func TestBlockedMailGetsNoReceiptUntilItIsLetIn(t *testing.T) {
	w, a, b := pair(t)
	blocked := true
	b.cfg.Blocked = func(Address) bool { return blocked }
	b.restart()
	tag := a.write(b, "unwanted")
	w.run(day)
	b.expect()
	a.expectState(tag, Transmitted)
	blocked = false
	a.Retry(w.now, tag)
	w.run(time.Second)
	b.expect("unwanted")
	a.expectState(tag, Acknowledged)
}

func TestAFileIsAcknowledgedOnlyOnceFetched(t *testing.T) {
	w, a, b := pair(t)
	shared, err := a.Share(w.now, Draft{Tag: 1, Peer: b.Address()}, "map", make([]byte, 5000))
	must(t, err)
	w.run(day)
	b.expect("")
	a.expectState(1, Transmitted)
	b.restart()
	b.Fetch(w.now, shared.Magnet)
	w.run(time.Second)
	a.expectState(1, Acknowledged)
}

func TestAnInviteIsEnoughToWriteByBag(t *testing.T) {
	w := newWorld(t, 1)
	a, b := w.add("a"), w.add("b")
	link := b.Invite(w.now).String()
	w.run(3 * day)
	if _, err := ParseInvite(strings.Replace(link, "&a=AQ", "&a=AQM", 1)); err == nil {
		t.Error("a damaged key was taken")
	}
	invite, err := ParseInvite(link)
	must(t, err)
	must(t, a.AcceptInvite(w.now, invite))
	a.write(b, "on the first trip")
	shared, err := a.Share(w.now, Draft{Tag: 9, Peer: b.Address()}, "chart", make([]byte, 5000))
	must(t, err)
	bag, _, _ := a.Export(w.now, nil, false, nil)
	b.Import(w.now, bag)
	w.settle()
	b.expect("on the first trip", "")
	if got := b.files[shared.Magnet]; got != shared {
		t.Errorf("the file is %+v", got)
	}
}

// line is nodes that each reach only the next, by wires or by radio.
func line(t *testing.T, count int, byRadio bool) (*world, []*station) {
	w := newWorld(t, 1)
	if byRadio {
		w.addRadios(count)
		w.grid(1)
		return w, w.radios
	}
	for i := range count {
		w.add(fmt.Sprint(i))
		if i > 0 {
			w.connect(w.stations[i-1], w.stations[i])
		}
	}
	return w, w.stations
}

func TestAFileIsFetchedThroughRelays(t *testing.T) {
	for _, c := range []struct {
		nodes, size int
		radio       bool
		within      time.Duration
	}{{3, 300_000, false, time.Second}, {5, 300_000, false, time.Second}, {3, 2500, true, 12 * time.Hour}} {
		w, nodes := line(t, c.nodes, c.radio)
		w.run(3 * time.Hour)
		first, relay, last := nodes[0], nodes[1], nodes[c.nodes-1]
		data := bytes.Repeat([]byte{7}, c.size)
		shared, err := first.Share(w.now, Draft{Tag: 1, Topic: "maps"}, "map", data)
		must(t, err)
		w.run(20 * time.Minute)
		if !c.radio {
			relay.restart()
		}
		last.Fetch(w.now, shared.Magnet)
		start := w.now
		for last.files[shared.Magnet] != shared && w.now.Sub(start) < c.within {
			w.run(c.within / 100)
		}
		if got, err := last.ReadFile(shared.Magnet); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%+v: %v, %+v", c, err, last.files[shared.Magnet])
		}
		t.Logf("%+v: %v", c, w.now.Sub(start))
		for _, send := range relay.sent {
			if _, kind := Describe(send.Frame); kind == "chunk" && !send.Relayed {
				t.Fatal("a part went outside the relay's share")
			}
		}
	}
}

func TestBystandersLeaveAFetchBetweenNeighboursAlone(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.addRadios(3)
	w.run(3 * time.Hour)
	shared, err := nodes[0].Share(w.now, Draft{Tag: 1}, "map", make([]byte, 2000))
	must(t, err)
	w.run(10 * time.Minute)
	nodes[1].Fetch(w.now, shared.Magnet)
	w.run(time.Hour)
	if _, err := nodes[1].ReadFile(shared.Magnet); err != nil || len(nodes[2].sentOf("want")) > 0 {
		t.Fatalf("%v, and the bystander sent %d WANTs", err, len(nodes[2].sentOf("want")))
	}
}

func TestANewcomerSoonKnowsPeersTwoHopsOff(t *testing.T) {
	for _, byRadio := range []bool{false, true} {
		for _, after := range []time.Duration{time.Minute, 30 * time.Minute, 5 * time.Hour, 350 * time.Minute, 6 * time.Hour} {
			w, nodes := line(t, 2, byRadio)
			w.run(after)
			var late *station
			if byRadio {
				late = w.addRadios(1)[0]
				late.cfg.Hidden = after >= 6*time.Hour
				late.restart()
				w.grid(1)
			} else {
				late = w.add("late")
				w.connect(nodes[1], late)
			}
			w.run(2 * time.Minute)
			if p, _ := late.Peer(nodes[0].Address()); p.Hops != 2 || !late.CanSeal(p.Address) {
				t.Errorf("by radio %t, after %v: %+v", byRadio, after, p)
			}
		}
	}
}
