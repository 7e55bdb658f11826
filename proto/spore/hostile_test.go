package spore

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"roost/proto/spore/internal/envelope"
)

const year = 365 * day

func TestWrongClocksLoseNoMail(t *testing.T) {
	slow(t)
	for name, skew := range map[string]time.Duration{
		"1970": -time.Duration(wallStart.Unix()) * time.Second, "a year back": -year, "a year on": year, "three hours on": 3 * time.Hour,
	} {
		for _, fromStart := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, from the start %t", name, fromStart), func(t *testing.T) {
				w := newWorld(t, 1)
				wrong := w.add("wrong", func(s *station) {
					if fromStart {
						s.skew = skew
					}
				})
				right, witness := w.add("right"), w.add("witness")
				w.connect(right, witness)
				wrong.post(Draft{Text: "written alone"})
				w.run(time.Minute)
				wrong.skew = skew
				w.run(2 * time.Hour)
				w.connect(wrong, right)
				w.run(2 * time.Hour)
				for _, text := range []string{"while wrong", "once corrected"} {
					out, in := wrong.write(witness, text), witness.write(wrong, text)
					w.run(2 * time.Hour)
					wrong.expectState(out, Acknowledged)
					witness.expectState(in, Acknowledged)
					wrong.skew = 0
					wrong.restart()
					w.run(8 * time.Hour)
				}
				witness.expect("written alone", "while wrong", "once corrected")
				wrong.expect("while wrong", "once corrected")
				if right.Counters().ClockDoubted || wrong.Counters().ClockDoubted {
					t.Error("a right clock is doubted")
				}
			})
		}
	}
}

func TestUntrustedClockRelaysAndAgesByDwell(t *testing.T) {
	w, s := hub(t)
	e := w.stranger().data(Address{}, envelope.Flood, "looks expired")
	prekey := s.prekeys.Ring.Newest()
	s.skew = year
	s.hear("one", e)
	s.expectOn(e, "two", "three")
	if w.run(time.Hour); s.prekeys.Ring.Newest() != prekey {
		t.Fatal("the jump cost a prekey")
	}
	w.run(mailLife - 2*time.Hour)
	held := s.Counters().Held
	if w.run(3 * time.Hour); held != 1 || s.Counters().Held != 0 {
		t.Fatalf("held %d and then %d", held, s.Counters().Held)
	}
}

func TestFloodsLeaveTablesBoundedAndChatWorking(t *testing.T) {
	slow(t)
	w, a, b := pair(t)
	a.write(b, "before")
	w.run(time.Second)
	a.cfg.StoreBytes = 1 << 20
	a.restart()
	a.up(Interface{Name: "flood"})
	w.run(time.Second)
	b.write(a, "shown once")
	w.run(time.Second)
	replay := lastSealed(b)
	w.disconnect(a, b)
	for range maxPeers + 200 {
		s := w.stranger()
		a.Receive(w.now, "flood", s.announce(0, envelope.Beacon{Topics: []Address{s.address()}}).Wire())
	}
	expiry := uint32(w.wall().Add(year).Unix())
	for i := range uint64(70_000) {
		if i%1000 == 0 {
			w.run(time.Second)
			a.sent = nil
		}
		unique := binary.BigEndian.AppendUint64(make([]byte, 8), i)
		e := envelope.Envelope{Expiry: expiry, Dest: Address(unique[8:]), Payload: []byte{2}}
		if i%16 == 0 {
			e.Flags, e.Payload = envelope.Fragment, append(append(unique, 0, 25), make([]byte, 1+i%2000)...)
			a.Receive(w.now, "flood", idsEnvelope(envelope.Inv, ID(unique), ID{1, byte(i), byte(i >> 8)}).Wire())
		}
		a.Receive(w.now, "flood", e.Wire())
	}
	flood := a.linkSet.named("flood")
	for name, c := range map[string][2]int{
		"strangers": {a.strangers.Len(), maxPeers}, "records": {len(a.store.records), maxPeers + 8},
		"paths": {a.paths.Len(), maxPaths}, "neighbours": {flood.neighbours.Len(), maxNeighbours},
		"rumours": {a.heardOf.Len(), maxTopics}, "wants": {a.wants.Len(), maxWants},
		"sets": {a.sets.Len(), maxPartials}, "set bytes": {flood.partialBytes, maxPartialBytes},
		"store": {a.Counters().HeldBytes, 1 << 20}, "quotas": {a.router.quotas.sources.Len(), maxQuotaBuckets},
	} {
		if c[0] > c[1] || c[0] == 0 {
			t.Errorf("%s: %d, with a limit of %d", name, c[0], c[1])
		}
	}
	a.hear("flood", replay)
	w.connect(a, b)
	a.write(b, "after")
	w.run(time.Second)
	a.expect("shown once")
	if b.expect("before", "after"); !lastSealed(a).Has(envelope.Ratchet) {
		t.Error("the contact's session was evicted")
	}
}

func TestStrangersCannotSpendTheHourOnAnswers(t *testing.T) {
	slow(t)
	w := newWorld(t, 1)
	s := w.addRadios(1)[0]
	_, err := s.Share(w.now, Draft{Tag: 100}, "big", make([]byte, 20_000))
	must(t, err)
	held := envelope.SplitIDs(s.Inventory(w.now), 200)
	for i := range 400 {
		stranger := w.stranger()
		knock := stranger.announce(16, envelope.Beacon{})
		knock.Dest, knock.Flags = s.Address(), knock.Flags|envelope.AckReq
		for _, e := range []envelope.Envelope{
			stranger.announce(0, envelope.Beacon{}), knock.Sign(stranger.key),
			stranger.data(s.Address(), envelope.AckReq, "answer me"), stranger.data(sosTopic, envelope.Flood, "relay me"),
			idsEnvelope(envelope.Inv, ID{byte(i), byte(i >> 8)}), idsEnvelope(envelope.Want, held[i%100:]...),
		} {
			s.hear("lora", e)
		}
		w.run(10 * time.Second)
	}
	tag := s.post(Draft{Text: "still heard"})
	w.run(10 * time.Second)
	s.expectState(tag, Transmitted)
	if jobs := len(s.jobs); jobs > schedules[Radio].maxJobs {
		t.Errorf("%d jobs wait", jobs)
	}
}

// FuzzReceive signs what it is given, where the flags ask for that, to reach past the signature.
func FuzzReceive(f *testing.F) {
	w, a, b := pair(f)
	must(f, a.SetTopicKey(w.now, "club", &[32]byte{1}))
	must(f, b.SetTopicKey(w.now, "club", &[32]byte{1}))
	must(f, b.Follow(w.now, "news"))
	before := b.store.clone()
	a.write(b, "mail")
	a.post(Draft{Topic: "club", Text: "keyed"})
	a.post(Draft{Topic: "news", Text: "open"})
	must(f, a.Heal(w.now, "club", []Address{b.Address()}))
	_, err := a.Share(w.now, Draft{Tag: 50, Peer: b.Address()}, "file", make([]byte, 100))
	must(f, err)
	a.up(Interface{Name: "narrow", MTU: 90})
	w.run(time.Minute)
	for _, send := range append(a.sent[:min(len(a.sent), 40)], b.sent...) {
		f.Add(send.Frame, send.Frame)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		w := newWorld(t, 2)
		s := w.add("b", func(s *station) { s.store, s.cfg.Mix = before.clone(), true })
		s.up(Interface{Name: "wire"})
		s.up(radioInterface(t))
		for i, frame := range [][]byte{first, second} {
			if e, err := envelope.Parse(frame); err == nil && e.Has(envelope.Signed) {
				frame = e.Sign(a.key).Wire()
			}
			s.Receive(w.now, []string{"wire", "lora"}[i], frame)
			IsRaw(frame)
			if id, kind := Describe(frame); kind == "data" {
				s.Fetch(w.now, id)
			}
			w.run(5 * time.Minute)
		}
		for _, send := range s.sent {
			if _, kind := Describe(send.Frame); kind == "" || send.Interface == "lora" && len(send.Frame) > radioRawMTU {
				t.Fatalf("sent %x", send.Frame)
			}
		}
		s.restart()
	})
}

func FuzzImport(f *testing.F) {
	w, a, _ := pair(f)
	a.post(Draft{Text: "post"})
	for _, armored := range []bool{false, true} {
		bag, _, _ := a.Export(w.now, nil, armored, nil)
		f.Add(bag)
	}
	f.Fuzz(func(t *testing.T, bag []byte) {
		w := newWorld(t, 2)
		s := w.add("reader")
		if r := s.Import(w.now, bag); r.New+r.Known+len(r.Problems) == 0 || len(r.Problems) > maxProblems+1 {
			t.Fatalf("%+v", r)
		}
	})
}
