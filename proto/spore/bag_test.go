package spore

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/proto/spore/internal/envelope"
)

func TestBagsCarrySealedMailAndFilesBothWays(t *testing.T) {
	for _, armored := range []bool{false, true} {
		w := newWorld(t, 1)
		a, b := w.add("a"), w.add("b")
		carry := func(from, to *station, dest *Address) {
			t.Helper()
			bag, count, _ := from.Export(w.now, dest, armored, nil)
			w.run(2 * day)
			if r := to.Import(w.now, bag); r.New+r.Known != count || len(r.Problems) > 0 {
				t.Fatalf("%+v of %d", r, count)
			}
			w.settle()
		}
		tag := a.write(b, "by boat")
		carry(b, a, nil)
		shared, err := a.Share(w.now, Draft{Tag: 9, Peer: b.Address()}, "chart", make([]byte, 5000))
		must(t, err)
		a.post(Draft{Text: "not in this bag"})
		carry(a, b, new(b.Address()))
		a.expectState(tag, Transmitted)
		b.expect("by boat", "")
		b.Fetch(w.now, shared.Magnet)
		if data, err := b.ReadFile(shared.Magnet); err != nil || len(data) != 5000 {
			t.Fatal(err)
		}
		carry(b, a, nil)
		a.expectState(tag, Acknowledged)
	}
}

func TestDamageInABagIsNamedAndTheRestImports(t *testing.T) {
	w := newWorld(t, 1)
	a := w.add("a")
	for _, text := range []string{"one", "two", "three"} {
		a.post(Draft{Text: text})
	}
	text, _, _ := a.Export(w.now, nil, true, nil)
	lines := strings.Split(strings.ToLower(string(text)), "\n")
	lines[2] = lines[2][:40] + lines[2][48:]
	mail := "\ufeffDear Bo, ~ here it is:\r\n"
	for _, line := range lines {
		for part := range slices.Chunk([]byte(line), 60) {
			mail += ">   " + string(part) + "\r\n"
		}
	}
	b := w.add("b")
	r := b.Import(w.now, []byte(mail))
	w.settle()
	if b.expect("one", "three"); len(r.Problems) != 1 || !strings.HasPrefix(r.Problems[0], "line 11: the armor is damaged") {
		t.Fatalf("%+v", r)
	}

	bag, _, _ := a.Export(w.now, nil, false, nil)
	bag[bytes.Index(bag, []byte("two"))-1] += 30 // its length
	c := w.add("c")
	r = c.Import(w.now, bag)
	w.settle()
	if c.expect("one", "three"); len(r.Problems) != 1 {
		t.Fatalf("%+v", r)
	}
	if r := c.Import(w.now, []byte("a shopping list")); len(r.Problems) != 1 {
		t.Fatalf("%+v", r)
	}
}

func TestBagServiceListsServesAndTakes(t *testing.T) {
	w := newWorld(t, 1)
	a, b := w.add("a"), w.add("b")
	tag := a.post(Draft{Text: "pulled"})
	ids := a.Inventory(w.now)
	bag := a.Wanted(w.now, slices.Concat(ids, ids, make([]byte, 20)))
	rest := b.Push(w.now, bytes.Repeat(bag, pushTurn+1))
	w.settle()
	if b.expect("pulled"); !bytes.Equal(rest, bag) || b.Counters().Duplicate != pushTurn-1 {
		t.Fatalf("%d bytes are left: %+v", len(rest), b.Counters())
	}
	a.expectState(tag, Transmitted)
}

func TestFolderGetsMailAndACardButNoChatter(t *testing.T) {
	w, s := hub(t)
	before := w.stranger().data(Address{1}, 0, "held before")
	s.hear("one", before)
	s.up(Interface{Name: "usb", Medium: Folder})
	after := w.stranger().data(Address{2}, 0, "held after")
	s.hear("one", after)
	s.hear("one", w.stranger().announce(16, envelope.Beacon{}))
	s.post(Draft{Text: "mine"})
	w.run(12 * time.Hour)
	written := map[ID]string{}
	var kinds []string
	for _, send := range s.sent {
		if id, kind := Describe(send.Frame); send.Interface == "usb" && written[id] == "" {
			written[id], kinds = kind, append(kinds, kind)
		}
	}
	if !slices.Equal(kinds, []string{"announce", "data", "data", "data"}) {
		t.Fatalf("wrote %v", kinds)
	}
}

func TestRefreshingABagLosesNobodysMail(t *testing.T) {
	for _, armored := range []bool{false, true} {
		w := newWorld(t, 1)
		a, b, c := w.add("a"), w.add("b"), w.add("c")
		a.post(Draft{Text: "left on the stick"})
		stick, _, _ := a.Export(w.now, nil, armored, nil)
		b.post(Draft{Topic: "news", Text: "added"})
		if _, _, err := b.Export(w.now, nil, armored, append(slices.Clone(stick), "my notes"...)); err == nil {
			t.Error("a file with something else in it would be replaced")
		}
		stick, _, err := b.Export(w.now, new(topicAddress("news")), armored, stick)
		must(t, errors.Join(err, c.Follow(w.now, "news")))
		c.Import(w.now, stick)
		w.settle()
		c.expect("added", "left on the stick")
	}
}
