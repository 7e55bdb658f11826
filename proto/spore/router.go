package spore

import (
	"bytes"
	"slices"
	"time"
	"unicode/utf8"

	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/file"
	"roost/proto/spore/internal/topickey"
)

var sosTopic = envelope.AddressOf([]byte("sos"))

// An origin is how an envelope reached the router.
type origin struct {
	link    *link // nil for a bag or an onion
	wrapped bool
	depth   int  // how many times it was decoded from fragments
	bagged  bool // a stranger pushed it over the network
	trusted bool // the user imported it, so quotas do not apply
}

// live is false for what may have lain somewhere, and so says nothing of who is near.
func (from origin) live() bool { return from.link != nil && from.link.Medium != Folder }

// An arrival is an envelope that is new, unexpired and not forged.
type arrival struct {
	envelope.Envelope
	origin
	id     ID
	sender Address // zero unless the signature was verified
	key    []byte
	asked  bool // it answers our WANT
}

func (a arrival) verified() bool { return a.key != nil }

type outcome int

const (
	taken outcome = iota
	known
	forged
	outdated
	refused
)

// Receive takes a bare envelope from an interface that is up. The node does not keep frame.
func (n *Node) Receive(now time.Time, iface string, frame []byte) {
	n.receive(now, iface, frame, false)
}

// ReceiveWrapped takes the data of a Reticulum packet to spore.mesh.
func (n *Node) ReceiveWrapped(now time.Time, iface string, data []byte) {
	n.receive(now, iface, data, true)
}

func (n *Node) receive(now time.Time, iface string, frame []byte, wrapped bool) {
	n.at(now)
	l := n.link(iface)
	if l == nil {
		return
	}
	e, err := envelope.Parse(frame)
	if err != nil {
		n.counters.Malformed++
		return
	}
	if l.Quiet {
		n.open(l)
	}
	n.accept(e, origin{link: l, wrapped: wrapped})
}

// accept is §5 for one envelope.
func (n *Node) accept(e envelope.Envelope, from origin) outcome {
	if e.Type == envelope.Inv || e.Type == envelope.Want {
		if from.live() && from.depth == 0 {
			n.synchronise(e, from)
		}
		return known
	}
	e.Hops = min(e.Hops, envelope.MaxHops)
	result := n.admit(&arrival{Envelope: e, origin: from, id: e.ID()})
	*[...]*int{
		taken: &n.counters.New, known: &n.counters.Duplicate, forged: &n.counters.Forged,
		outdated: &n.counters.Expired, refused: &n.counters.OverQuota,
	}[result]++
	return result
}

func (n *Node) admit(a *arrival) outcome {
	a.asked = n.wants.Has(a.id)
	n.wants.Delete(a.id)
	if a.live() {
		n.damp(a.link, jobKey{a.id, a.wrapped})
		n.echoed(a.id)
	}
	if n.takeFetched(a) {
		return taken
	}
	if n.seen(a.id) {
		n.repeated(a)
		return known
	}
	// A neighbour's announce is read even if it looks expired: the fault may be our clock's.
	if n.expired(a.Expiry) && !a.fromNeighbour() {
		return outdated
	}
	if !n.authenticate(a) {
		return forged
	}
	if !n.withinQuota(a) {
		return refused
	}
	if a.Type == envelope.Announce {
		return n.takeAnnounce(a)
	}
	n.learnPath(a)
	if a.Has(envelope.Fragment) {
		n.takeFragment(a)
		return taken
	}
	marks := n.marks(a)
	if n.deliver(a) {
		marks |= custody.Delivered
	}
	if a.Dest == n.address {
		n.custody.Put(n.now, label(a.Envelope, a.id, marks), nil, 0)
		return taken
	}
	n.freeAcknowledged(a)
	n.forward(a, n.hold(a, marks))
	return taken
}

func (n *Node) seen(id ID) bool { return n.custody.Find(id) != nil || n.fleeting.Has(id) }

// glimpse remembers an ID, in memory alone, until its envelope expires. The bounds allow for a wrong clock.
func (n *Node) glimpse(id ID, expiry uint32) {
	n.fleeting.Put(id, n.now.Add(min(max(n.life(expiry), day), mailLife)))
}

// repeated handles a duplicate. Its ID covers its signature, so it is as genuine as the first.
func (n *Node) repeated(a *arrival) {
	entry := n.custody.Find(a.id)
	switch {
	case entry == nil:
	case a.Has(envelope.Fragment):
		n.decode(a) // the set that it went into may have been discarded
	case a.Dest == n.address && entry.Is(custody.Delivered) && !entry.Is(custody.Unsigned) && a.live():
		a.sender = a.Sender()
		n.acknowledge(a, []*link{a.link})
	}
}

// authenticate fails on a bad signature. One that cannot be checked, because only an unknown
// address stands for the key, passes and binds nothing.
func (n *Node) authenticate(a *arrival) bool {
	if !a.Has(envelope.Signed) {
		return true
	}
	sender, key := a.Sender(), a.Src
	var pinned []byte
	if p := n.peer(sender); p != nil {
		pinned = p.Key
	}
	if a.Has(envelope.Src8) {
		if key = pinned; key == nil {
			return true
		}
	}
	if pinned != nil && !bytes.Equal(pinned, key) || !a.Verify(key) {
		return false
	}
	a.sender, a.key = sender, key
	return true
}

func (n *Node) marks(a *arrival) (marks custody.Marks) {
	if !a.verified() {
		marks |= custody.Unsigned
	}
	if a.Dest == sosTopic {
		marks |= custody.Urgent
	}
	if a.bagged || a.live() && !a.link.shared() {
		marks |= custody.Wired
	}
	if file.IsPart(a.Envelope) {
		marks |= custody.Part
	}
	if a.verified() && isClear(a.Envelope) {
		marks |= custody.Clear
	}
	return marks
}

// isClear reports whether a payload is of a kind known to hold no ciphertext. The ENCRYPTED flag
// is not enough: keyed topics and sealed files leave it unset.
func isClear(e envelope.Envelope) bool {
	if e.Has(envelope.Encrypted|envelope.Fragment) || topickey.IsHealing(e.Payload) {
		return false
	}
	if m, ok := file.ParseManifest(e.Payload); ok {
		return m.Header == nil
	}
	_, receipt := receiptFor(e)
	return e.Type == envelope.Announce || receipt || utf8.Valid(e.Payload)
}

func label(e envelope.Envelope, id ID, marks custody.Marks) custody.Label {
	return custody.Label{ID: id, Dest: e.Dest, Expiry: e.Expiry, Marks: marks}
}

func (n *Node) hold(a *arrival, marks custody.Marks) *custody.Entry {
	return n.custody.Put(n.now, label(a.Envelope, a.id, marks), a.Wire(), n.life(a.Expiry))
}

// carries reports whether an envelope may go out on l at all.
func (l *link) carries(entry *custody.Entry) bool { return l.Callsign == "" || entry.Is(custody.Clear) }

// welcome reports whether to push or offer an envelope on l. A radio is spared what comes from
// wires unless someone on it is known to want it.
func (n *Node) welcome(l *link, entry *custody.Entry) bool {
	if !l.carries(entry) {
		return false
	}
	if !l.shared() || l.Gateway || !entry.Is(custody.Wired) || entry.Is(custody.Urgent) || n.topics.Has(entry.Dest) {
		return true
	}
	if slices.ContainsFunc(n.paths.Get(entry.Dest), func(p path) bool { return p.link == l.Name }) {
		return true
	}
	for _, nb := range l.neighbours.All() {
		if slices.Contains(nb.topics, entry.Dest) {
			return true
		}
	}
	return false
}

// forward is §5.5. Flags are signed, so where the specification sets FLOOD because a path has
// died, the same bytes go out on every link instead.
func (n *Node) forward(a *arrival, entry *custody.Entry) {
	floods := a.Has(envelope.Flood) || a.Dest == Address{} || n.topics.Has(a.Dest)
	via, wrapped := n.route(a.Dest)
	if entry.Held() && (floods || via == nil) {
		n.offerNew(entry, a.link)
	}
	// What was decoded has gone on as fragments already.
	if a.Hops == 0 || a.depth > 0 {
		return
	}
	switch {
	case !floods && via != nil:
		n.relay(via, a, entry, order{forms: via.formFor(wrapped), cancelAt: 1})
	case floods || n.hadPath(a.Dest):
		for _, l := range n.links {
			n.relay(l, a, entry, order{cancelAt: 2})
		}
	}
}

func (n *Node) relay(l *link, a *arrival, entry *custody.Entry, o order) {
	// A WANT's answer is not repeated where it was heard: the rest of that crowd have it, or will ask.
	if l == a.link && (!l.shared() || a.asked) || !n.welcome(l, entry) || l.shared() && entry.Is(custody.Part) {
		return
	}
	o.class, o.relayed, o.delay = ClassRelay, true, n.backoff(l, a.Size())
	if entry.Is(custody.Urgent) || a.id.Stamp() >= exemptStamp {
		o.class = ClassAnswer
	} else if n.dice.IntN(255) < int(n.crowd(l).leastBusy) {
		n.offer(l, a.id) // backpressure (§5.4c): they can ask when they have room
		return
	}
	e := a.Envelope
	e.Hops--
	if !n.transmit(l, e, a.id, o) {
		n.offer(l, a.id)
	}
}
