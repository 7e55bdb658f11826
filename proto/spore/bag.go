package spore

import (
	"bytes"
	"fmt"
	"time"

	"roost/proto/spore/internal/armor"
	"roost/proto/spore/internal/custody"
	"roost/proto/spore/internal/envelope"
)

// Imported counts what a bag held, and names what was wrong in it.
type Imported struct {
	New, Known int
	Problems   []string
}

func (r *Imported) problem(format string, args ...any) {
	if len(r.Problems) < maxProblems {
		r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
	} else if len(r.Problems) == maxProblems {
		r.Problems = append(r.Problems, "there are more problems than these")
	}
}

func (r *Imported) count(result outcome, where string, at int) {
	switch result {
	case taken:
		r.New++
	case known:
		r.Known++
	case forged:
		r.problem("%s %d: the envelope's signature is wrong", where, at)
	case outdated:
		r.problem("%s %d: the envelope has expired", where, at)
	case refused:
		r.problem("%s %d: the envelope is over its sender's quota", where, at)
	}
}

// Import receives a bag that the user gave: envelopes end to end, or text with armor in it.
func (n *Node) Import(now time.Time, bag []byte) (r Imported) {
	n.at(now)
	from := origin{trusted: true}
	switch {
	case len(bag) > maxBag:
		r.problem("the bag is %d bytes and the limit is %d; split it", len(bag), maxBag)
	case len(bag) > 0 && bag[0] == envelope.Version:
		n.unpack(bag, from, len(bag), &r)
	default:
		for block := range armor.Scan(bag) {
			e, err := envelope.Parse(block.Wire)
			if block.Err != nil {
				r.problem("line %d: the armor is damaged: %v", block.Line, block.Err)
			} else if err != nil {
				r.problem("line %d: %v", block.Line, err)
			} else {
				r.count(n.accept(e, from), "line", block.Line)
				continue
			}
			n.counters.Malformed++
		}
		if r.New+r.Known+len(r.Problems) == 0 {
			r.problem("it holds no SPORE version 1 envelopes and no armor, which starts with ~S1.")
		}
	}
	return r
}

// Push receives envelopes, end to end, from a stranger. Unlike Import it applies the quotas, and
// does only a moment's work: the caller comes back with the rest.
func (n *Node) Push(now time.Time, bag []byte) (rest []byte) {
	n.at(now)
	return n.unpack(bag, origin{bagged: true}, pushTurn, &Imported{})
}

// unpack reads up to limit envelopes, end to end. They have no framing, so after a damaged one it
// takes up again at the next whose signature verifies.
func (n *Node) unpack(bag []byte, from origin, limit int, r *Imported) (rest []byte) {
	searches, at := maxProblems*16, 0
	for ; at < len(bag) && limit > 0; limit-- {
		e, _, err := envelope.Next(bag[at:])
		result := forged
		if err != nil {
			n.counters.Malformed++
			r.problem("byte %d: %v", at, err)
		} else {
			result = n.accept(e, from)
			r.count(result, "byte", at)
		}
		if result != forged {
			at += e.Size()
			continue
		}
		for at++; at < len(bag); at++ {
			if e, _, err := envelope.Next(bag[at:]); err == nil && e.Type <= envelope.Announce && e.Hops <= envelope.MaxHops && e.Has(envelope.Signed) {
				if e.Verify(e.Src) {
					break
				}
				if searches--; searches == 0 {
					r.problem("byte %d: the rest is too damaged to read", at)
					return nil
				}
			}
		}
	}
	return bag[at:]
}

// Export packs what is held into a bag, with an announce of this node's so that whoever opens it
// can write back under seal. Given dest, it packs only that topic's or peer's mail and files. The
// user's messages that it packs count as sent.
func (n *Node) Export(now time.Time, dest *Address, armored bool) (bag []byte, count int) {
	n.at(now)
	var out bytes.Buffer
	pack := func(e envelope.Envelope) {
		if count++; armored {
			out.WriteString(armor.Encode(e.Wire()) + "\n")
		} else {
			out.Write(e.Wire())
		}
	}
	pack(n.card())
	entries := n.custody.Held(func(e *custody.Entry) bool { return n.servable(e) && (dest == nil || e.Dest == *dest) })
	for i := 0; i < len(entries); i++ {
		entry := entries[i]
		if e, ok := n.outbound(entry); ok {
			pack(e)
			if o := n.awaited[entry.ID]; o != nil {
				n.left(o, nil, entry.ID)
			}
		}
		if dest != nil {
			entries = append(entries, n.partsOf(entry.ID)...)
		}
	}
	return out.Bytes(), count
}

// Inventory is the IDs of all that is held, end to end.
func (n *Node) Inventory(now time.Time) []byte {
	n.at(now)
	var ids []ID
	for _, entry := range n.custody.Held(n.servable) {
		ids = append(ids, entry.ID)
	}
	return envelope.JoinIDs(ids)
}

// Wanted answers IDs, end to end, with the envelopes that are held for them, as far as the rate
// for bags allows. The asker can come back for the rest.
func (n *Node) Wanted(now time.Time, ids []byte) (bag []byte) {
	n.at(now)
	packed := map[ID]bool{}
	for _, id := range envelope.SplitIDs(ids, maxOffers) {
		entry := n.custody.Find(id)
		if packed[id] || !n.servable(entry) {
			continue
		}
		if !n.quotas.bags.Take(now, float64(entry.Size)) {
			break
		}
		if e, ok := n.outbound(entry); ok {
			bag, packed[id] = append(bag, e.Wire()...), true
			if o := n.awaited[id]; o != nil {
				n.left(o, nil, id)
			}
		}
	}
	return bag
}
