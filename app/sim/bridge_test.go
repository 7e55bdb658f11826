package sim

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"roost/app/api"
	"roost/proto/airtime"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/replica"
	"roost/store"
)

func (w world) bridgeOf(n *node) api.Bridge { return *call(w, n, api.GetStatus, api.None{}).Bridge }

func (w world) awaitBridgeFault(limit time.Duration, n *node, words string) {
	w.t.Helper()
	w.await(limit, n.name+" says "+words, func() bool {
		return slices.ContainsFunc(call(w, n, api.GetStatus, api.None{}).Faults, func(f api.Fault) bool {
			return f.Code == "bridge" && !f.Severe && strings.Contains(f.Message, words)
		})
	})
}

func (w world) awaitNoBacklog(limit time.Duration, bridges ...*node) {
	w.t.Helper()
	for _, n := range bridges {
		w.await(limit, n.name+" has no backlog", func() bool { return w.bridgeOf(n).Backlog == 0 })
	}
}

// writeMany writes numbered boxes to the stream "log", and returns their texts.
func (w world) writeMany(n *node, count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint("box ", i))
		w.write(n, "log", texts[i])
	}
	return texts
}

// mixnetStream is a stream whose author writes straight into the mixnet.
type mixnetStream struct {
	x    *mixnet
	next pigeonhole.WriteCap
}

func (x *mixnet) streamFor(readers ...*node) *mixnetStream {
	s := &mixnetStream{x, pigeonhole.NewWriteCap(rand.NewChaCha8([32]byte{byte(len(x.boxes))}))}
	read := s.next.Read()
	for _, n := range readers {
		call(x.w, n, api.FollowStream, api.Capability{Name: "far", ReadCap: base64.StdEncoding.EncodeToString(read[:])})
	}
	return s
}

func (s *mixnetStream) put(box pigeonhole.Box) {
	s.x.boxes[box.ID] = slices.Concat(box.Signature[:], box.Ciphertext)
	s.next = s.next.Advance(1)
}

func (s *mixnetStream) write(texts ...string) {
	for _, text := range texts {
		s.put(s.next.Seal([]byte(text)))
	}
}

func TestAGroupSpansRadioWireAndMixnet(t *testing.T) {
	skipIfShort(t)
	w := newWorld(t, 1, 0.05)
	x, radio := w.mixnet(), quietRadio(8, 10)
	x.bridge("hub", hubReplica.with(radio))
	ada, bo, cy, dee := w.node("ada", radio), w.node("bo", radio), w.node("cy", toHub), x.member("dee")
	members := []*node{ada, bo, cy, dee}
	w.run(time.Minute)
	w.check(w.found("ridge", members...))
	slowest := map[*node]time.Duration{}
	for round, silence := range []time.Duration{10 * time.Minute, 0, 130 * time.Minute} {
		w.run(silence)
		for _, author := range []*node{dee, ada, bo, cy, dee} {
			w.run(time.Duration(w.dice.Int64N(int64(time.Minute))))
			text, sent := fmt.Sprint(author.name, round, w.now), w.now
			w.check(author.say("ridge", text))
			for _, reader := range []*node{cy, dee, ada, bo} {
				w.hears(2*time.Minute, text, reader)
				if author == dee {
					slowest[reader] = max(slowest[reader], w.now.Sub(sent))
				}
			}
		}
	}
	atMost(t, "seconds from the mixnet to TCP", slowest[cy].Seconds(), 20)
	atMost(t, "seconds from the mixnet to a radio", slowest[bo].Seconds(), 45)
	if x.offered() != len(x.boxes) {
		t.Errorf("%d boxes took %d writes", len(x.boxes), x.offered())
	}
}

func TestAMemberOnTheMixnetCanLetOneOnTheMeshIn(t *testing.T) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	x.bridge("hub", hubReplica)
	ada, dee := w.node("ada", toHub), x.member("dee")
	start := w.now
	w.check(w.found("ridge", dee, ada))
	atMost(t, "seconds to join", w.now.Sub(start).Seconds(), 90)
	long := strings.Repeat("long ", 1000) + "end"
	w.check(dee.say("ridge", long))
	w.hears(40*time.Second, long, ada)
}

func TestANewcomersFirstLineLeavesTheMixnetAsSoonAsAnyOther(t *testing.T) {
	for pause := time.Duration(0); pause < 2*time.Minute; pause += 10 * time.Second {
		w := newWorld(t, 1, 0)
		x := w.mixnet()
		x.bridge("hub", hubReplica)
		ada, dee := w.node("ada", toHub), x.member("dee")
		w.check(w.found("ridge", ada, dee))
		w.run(pause)
		w.check(dee.say("ridge", "first"))
		w.hears(20*time.Second, "first", ada)
	}
}

func TestMixnetBoxesReachAWireWithinSeconds(t *testing.T) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	hub := x.bridge("hub", hubReplica)
	w.node("south", keys{"replica": "true", "listen": "south:4242", "connect": "hub:4242", "transport": "true"})
	readers := []*node{w.node("behind", keys{"connect": "south:4242"}), w.node("ada", toHub), hub}
	for _, reader := range readers { // one at a time, or each would fetch for the others
		s := x.streamFor(reader)
		w.run(11 * time.Minute)
		s.write("one", "two", "three", "four", "five")
		w.awaitBoxes(20*time.Second, reader, "far", "one", "two", "three", "four", "five")
		call(w, reader, api.ForgetStream, api.Name{Name: "far"})
	}
	if x.offered() > 0 {
		t.Errorf("%d boxes went back to the mixnet", x.offered())
	}
}

// A stock bridge looks in its mixnet only for a read, and until then has nothing to push.
func TestAClientOnAWirePollsAStockBridge(t *testing.T) {
	pollsAStockBridge(t, poseAsBridge)
}

// A stock bridge's path response has no flags, and its next announce may be ten minutes away.
func TestAClientOnAWirePollsABridgeThatHasNotYetAnnounced(t *testing.T) {
	pollsAStockBridge(t, func(n *node) {
		n.options.Schedules.Replica = func(m airtime.Medium) replica.Schedule {
			s := replica.ScheduleFor(m)
			s.Flags = 0
			return s
		}
	})
}

func pollsAStockBridge(t *testing.T, pose func(*node)) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	hub, ada := w.node("hub", hubReplica, pose), w.node("ada", toHub)
	s := x.streamFor(ada)
	var texts []string
	for i := range 10 {
		w.run(time.Duration(w.dice.Int64N(int64(10 * time.Minute))))
		for range 3 {
			texts = append(texts, fmt.Sprint(i, len(texts)))
			box := s.next.Seal([]byte(texts[len(texts)-1]))
			s.put(box)
			store.Boxes{DB: hub.db, MaxBytes: 1 << 20}.PutBox(replica.Held{Box: box, StoredAt: w.now})
		}
		w.awaitBoxes(16*time.Second, ada, "far", texts...)
	}
}

func TestNoBoxLeavesForTheMixnetBeforeItIsOnDisk(t *testing.T) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	dee := x.member("dee")
	w.newStream(dee)
	w.run(time.Minute)
	dee.db.BeforeCommit = func() error { return errors.New("disk full") }
	if _, err := api.WriteStream.Call(dee, api.BoxData{Name: "log", Data: []byte("lost")}); err == nil {
		t.Fatal("it was accepted")
	}
	dee.db.BeforeCommit = nil
	w.run(time.Minute)
	if x.offered() > 0 {
		t.Fatal("its place in the stream is spent")
	}
	w.write(dee, "log", "kept")
	w.await(time.Second, "the next box leaves", func() bool { return len(x.boxes) == 1 })
}

func TestABridgeWatchesTheMixnetForThoseWhoDoNotPoll(t *testing.T) {
	for name, c := range map[string]struct {
		bridge, reader keys
		prepare        []func(*node)
	}{
		"on a radio":     {quietRadio(8, 1), quietRadio(8, 1), nil},
		"a stock client": {hubReplica, toHub.with(stockOnly), []func(*node){followReference}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 0)
			x := w.mixnet()
			x.bridge("hub", c.bridge)
			reader := w.node("reader", c.reader, c.prepare...)
			s := x.streamFor(reader)
			w.run(21 * time.Minute)
			s.write("one")
			w.awaitBoxes(20*time.Second, reader, "far", "one")
		})
	}
}

func TestReadersShareTheBridgesReads(t *testing.T) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	x.bridge("hub", hubReplica)
	var readers []*node
	for i := range 8 {
		readers = append(readers, w.node(fmt.Sprint("reader", i), toHub))
	}
	x.streamFor(readers...)
	w.run(2 * time.Minute)
	x.reads = 0
	w.run(10 * time.Minute)
	atMost(t, "reads in ten minutes", float64(x.reads), 10*60/5)
}

func TestMembersWhoAreHeardDirectlyAreNotPolledFor(t *testing.T) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	x.bridge("hub", hubReplica)
	for _, n := range w.group(toHub, "ada", "bo") {
		w.check(n.say("ridge", "hello from "+n.name))
	}
	w.run(2 * time.Hour)
	x.reads = 0
	w.run(30 * time.Minute)
	atMost(t, "reads in half an hour", float64(x.reads), 30)
}

func TestPollsOnAWireDoNotFloodTheRadioToABridge(t *testing.T) {
	w := newWorld(t, 1, 0)
	x, radio := w.mixnet(), quietRadio(8, 10)
	x.bridge("far", radio)
	hub := w.node("hub", hubReplica.with(radio).with(keys{"transport": "true"}))
	ada := w.node("ada", toHub)
	s := x.streamFor(ada)
	w.run(3 * time.Hour) // by then it seldom looks far ahead in the stream
	from := w.now
	w.run(20 * time.Minute)
	atMost(t, "peeks in 20 minutes", float64(count(w.sentSince(from, hub), "request")), 5)
	if polls := count(w.sentSince(from, ada), "request"); polls < 60 {
		t.Fatalf("ada polled only %d times", polls)
	}
	s.write("one")
	w.awaitBoxes(30*time.Second, ada, "far", "one")
}

func TestTombstonesCrossBothWays(t *testing.T) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	x.bridge("hub", hubReplica)
	ada, dee := w.node("ada", toHub), x.member("dee")
	log := w.newStream(ada)
	x.delay = 20 * time.Second
	w.run(time.Minute)
	w.write(ada, "log", "regret")
	w.run(5 * time.Second) // the box is on its way when its tombstone comes
	call(w, ada, api.DeleteBox, api.BoxNumber{Name: "log"})
	w.run(time.Minute)
	call(w, dee, api.FollowStream, log)
	w.awaitBoxes(time.Minute, dee, "log", "deleted")

	s := x.streamFor(ada)
	s.put(s.next.Tombstone())
	s.write("kept")
	w.awaitBoxes(2*time.Minute, ada, "far", "deleted", "kept")
}

func TestABadMixnetNeverHoldsUpTheMesh(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*mixnet)
		fault string
	}{
		"absent":   {func(x *mixnet) { x.off = true }, "there is no socket at /run/katzenpost.sock"},
		"slow":     {func(x *mixnet) { x.delay = 100 * time.Second }, "slow to answer"},
		"silent":   {func(x *mixnet) { x.delay = time.Hour }, "does not answer"},
		"dropping": {func(x *mixnet) { x.loss = 1 }, "hangs up"},
		"refusing": {func(x *mixnet) { x.onlyLarge = true }, "BoxPayloadLengths"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 0)
			x := w.mixnet()
			hub := x.bridge("hub", hubReplica)
			ada, bo := w.node("ada", toHub), w.node("bo", toHub)
			w.run(time.Minute)
			c.spoil(x)
			for i := range 20 { // reads that the mesh cannot answer
				other := call(w, bo, api.NewStream, api.Name{Name: fmt.Sprint("own", i)})
				call(w, ada, api.FollowStream, api.Capability{Name: fmt.Sprint("other", i), ReadCap: other.ReadCap})
			}
			call(w, bo, api.FollowStream, w.newStream(ada))
			w.run(time.Second)
			texts := w.writeMany(ada, 10)
			w.awaitBoxes(2*time.Second, bo, "log", texts...)
			w.awaitBridgeFault(3*time.Minute, hub, c.fault)
			w.awaitBridgeFault(0, hub, "boxes wait")
			if r := call(w, ada, api.GetStatus, api.None{}); len(r.Faults) > 0 {
				t.Errorf("the client has faults: %v", r.Faults)
			}

			w.restart(hub)
			x.off, x.delay, x.loss, x.onlyLarge = false, time.Second, 0, false
			w.awaitNoBacklog(3*time.Minute, hub)
			w.run(time.Minute)
			if b := w.bridgeOf(hub); len(x.boxes) != 10 || b.State != "up" {
				t.Errorf("the mixnet has %d boxes, and the bridge is %+v", len(x.boxes), b)
			}
		})
	}
}

func TestEveryBoxCrossesALossyMixnetThroughPowerCuts(t *testing.T) {
	for seed := range uint64(3) {
		w := newWorld(t, seed, 0)
		x := w.mixnet()
		x.loss, x.delay = 0.2, time.Second
		hub, ada, dee := x.bridge("hub", hubReplica), w.node("ada", toHub), x.member("dee")
		call(w, dee, api.FollowStream, w.newStream(ada))
		texts := w.writeMany(ada, 40)
		for range 8 {
			w.run(time.Duration(w.dice.Int64N(int64(20 * time.Second))))
			x.off = !x.off
			w.restart(hub)
		}
		w.awaitBoxes(15*time.Minute, dee, "log", texts...)
		w.awaitNoBacklog(time.Minute, hub)
	}
}

func TestANewBridgeCopiesWhatItHeldBefore(t *testing.T) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	hub, ada := w.node("hub", hubReplica, x.plugIn), w.node("ada", toHub)
	w.newStream(ada)
	w.writeMany(ada, 5)
	w.run(time.Minute)
	if x.reads+x.offered() > 0 || call(w, hub, api.GetStatus, api.None{}).Bridge != nil {
		t.Fatal("it is a bridge unasked")
	}
	for _, step := range []struct {
		set    keys
		writes int
	}{
		{asBridge, 5},
		{keys{"pigeonhole.max_store_mb": "9"}, 5},
		{keys{"pigeonhole.mixnet": "another"}, 10},
	} {
		w.check(hub.configure(step.set))
		w.run(time.Minute)
		if x.offered() != step.writes {
			t.Errorf("after %v there were %d writes, want %d", step.set, x.offered(), step.writes)
		}
	}
	peers := call(w, ada, api.Peers, api.None{})
	if !slices.ContainsFunc(peers, func(p api.Peer) bool { return slices.Contains(p.Flags, "bridge") }) {
		t.Errorf("ada knows %+v", peers)
	}
	w.check(hub.configure(keys{"replica": "false"}))
	w.awaitBridgeFault(0, hub, "replica=true")
}

// twoBridges is north and south on one wire, each beside a mixnet, and a writer at north.
func twoBridges(x, y *mixnet, southern keys) (north, south, writer *node) {
	w := x.w
	north, south = x.bridge("north", hubReplica), y.bridge("south", toHub.with(southern))
	writer = w.node("writer", toHub)
	w.newStream(writer)
	w.run(time.Minute)
	return north, south, writer
}

func TestBridgesToOneMixnetWriteEachBoxOnce(t *testing.T) {
	w := newWorld(t, 1, 0)
	x := w.mixnet()
	north, south, writer := twoBridges(x, x, nil)
	w.writeMany(writer, 20)
	x.streamFor(writer).write("from the mixnet")
	w.run(time.Second)
	w.awaitNoBacklog(time.Minute, north, south)
	n, s := w.bridgeOf(north).Copied, w.bridgeOf(south).Copied
	if x.offered() != 20 || n == 0 || s == 0 {
		t.Errorf("20 boxes took %d writes, %d by north and %d by south", x.offered(), n, s)
	}

	x.unreachable[north] = true
	w.writeMany(writer, 20)
	w.await(time.Minute, "south writes north's share too", func() bool { return len(x.writes) == 40 })
	x.unreachable[north] = false
	w.awaitNoBacklog(time.Minute, north, south)
	if x.offered() != 40 {
		t.Errorf("40 boxes took %d writes", x.offered())
	}
}

func TestAnotherBridgesWordKeepsNoBoxOutOfTheMixnet(t *testing.T) {
	w := newWorld(t, 1, 0)
	x, namesake := w.mixnet(), w.mixnet()
	_, _, writer := twoBridges(x, namesake, nil)
	w.writeMany(writer, 20)
	w.await(time.Minute, "both have all", func() bool { return len(x.boxes) == 20 && len(namesake.boxes) == 20 })
}

func TestABoxFromOneMixnetGoesToAnotherButNeverBack(t *testing.T) {
	w := newWorld(t, 1, 0)
	x, y := w.mixnet(), w.mixnet()
	_, _, writer := twoBridges(x, y, keys{"pigeonhole.mixnet": "another"})
	x.streamFor(writer).write("one")
	w.await(30*time.Second, "the other mixnet gets it", func() bool { return len(y.boxes) == 1 })

	// A bridge that comes later is told the box's origin too.
	late := x.bridge("late", toHub)
	x.unreachable[late] = true
	w.run(11 * time.Minute)
	held, _ := store.Boxes{DB: late.db}.Box(slices.Collect(maps.Keys(y.boxes))[0])
	if held.Origin != pigeonhole.MixnetNamed("test") || x.offered() > 0 || w.bridgeOf(late).Backlog > 0 {
		t.Errorf("its own mixnet got %d writes, and the late bridge holds %+v", x.offered(), held)
	}
}
