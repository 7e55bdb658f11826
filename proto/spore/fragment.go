package spore

import (
	"time"

	"roost/proto/spore/internal/bound"
	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
	"roost/proto/spore/internal/fountain"
)

// stillArriving is how long after a set last grew that its envelope is not asked for whole.
const stillArriving = 30 * time.Minute

// A partial is a set of fragments that is being decoded.
type partial struct {
	fountain.Decoder
	set    fountain.Set
	pieces []ID
	grew   time.Time
	bytes  *int // the total that it counts against: its first link's
}

type partials struct {
	sets     *bound.Table[fountain.Set, *partial]
	unlinked int // bytes of the sets that came by no link
}

func newPartials() partials {
	return partials{sets: bound.NewTable[fountain.Set, *partial](maxPartials)}
}

// takeFragment relays a new fragment like any envelope, and decodes it whoever it is for: the
// whole is smaller to carry than its fragments, and can be verified. A fragment is held only
// until then, so that a restart costs a long transfer nothing.
func (n *Node) takeFragment(a *arrival) {
	var wire []byte
	if n.decode(a) {
		wire = a.Wire()
	}
	entry := n.custody.Put(n.now, label(a.Envelope, a.id, n.marks(a)|custody.Piece), wire, min(partialLife, n.life(a.Expiry)))
	if a.Dest != n.address {
		n.forward(a, entry)
	}
}

// decode adds a fragment to its set, and reports whether the set still needs it.
func (n *Node) decode(a *arrival) (needed bool) {
	piece, ok := fountain.Parse(a.Payload)
	if !ok || a.depth >= maxNesting || n.seen(piece.Original) && !n.fetching(piece.Original) || piece.Count*piece.Size > maxPartialBytes/8 {
		return false
	}
	sets := n.partials.sets
	p := sets.Get(piece.Set)
	if p == nil {
		p = &partial{set: piece.Set, bytes: &n.partials.unlinked}
		if a.link != nil {
			p.bytes = &a.link.partialBytes
		}
	}
	if !p.Add(piece) {
		return false
	}
	p.pieces, p.grew = append(p.pieces, a.id), n.now
	*p.bytes += piece.Size
	if p.Rank() == piece.Count {
		n.discard(p)
		if e, ok := p.Solve(piece.Set); ok {
			from := a.origin
			from.depth++
			n.accept(e, from)
		} else {
			n.counters.Forged++
		}
		return false
	}
	n.makeRoom(p)
	sets.Put(piece.Set, p)
	return true
}

// makeRoom discards the sets that grew least lately. Those of p's own link go first, so that a
// flood on a wire does not undo hours of work on a radio.
func (n *Node) makeRoom(p *partial) {
	sets := n.partials.sets
	crowded := func() bool { return sets.Full() && !sets.Has(p.set) }
	for _, old := range sets.All() {
		if !crowded() && *p.bytes <= maxPartialBytes {
			return
		}
		if old != p && old.bytes == p.bytes {
			n.discard(old)
		}
	}
	for _, old := range sets.All() {
		if !crowded() {
			return
		}
		n.discard(old)
	}
}

func (n *Node) discard(p *partial) {
	n.partials.sets.Delete(p.set)
	*p.bytes -= p.Rank() * p.set.Size
	for _, id := range p.pieces {
		n.custody.Release(n.custody.Find(id))
	}
}

// decoding reports whether fragments of an envelope are still coming in.
func (n *Node) decoding(id ID) bool {
	for set, p := range n.partials.sets.Backward() {
		if n.since(p.grew) >= stillArriving {
			break
		}
		if set.Original == id {
			return true
		}
	}
	return false
}

func (n *Node) sweepFragments() {
	for _, p := range n.partials.sets.All() {
		if n.since(p.grew) >= partialLife {
			n.discard(p)
		}
	}
}

func (n *Node) resumeFragments() {
	for _, entry := range n.custody.Held(func(e *custody.Entry) bool { return e.Is(custody.Piece) }) {
		if e, ok := n.custody.Read(entry); ok && e.Has(envelope.Fragment) {
			n.decode(&arrival{Envelope: e, id: entry.ID})
		}
	}
}
