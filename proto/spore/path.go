package spore

import (
	"slices"
	"time"

	"roost/proto/spore/internal/envelope"
)

// A path is a link by which an address was heard. Each address has the newest first.
type path struct {
	link    string
	wrapped bool
	heard   time.Time
}

// learnPath notes which way the first copy of a signed envelope came (§4). Mail that we asked
// for came out of a store, and says nothing of where its author is.
func (n *Node) learnPath(a *arrival) {
	if !a.verified() || !a.live() || a.asked || a.sender == n.address {
		return
	}
	before, _ := n.route(a.sender)
	others := slices.DeleteFunc(n.paths.Get(a.sender), func(p path) bool { return p.link == a.link.Name })
	n.paths.Put(a.sender, append([]path{{a.link.Name, a.wrapped, n.now}}, others[:min(len(others), pathsPerAddress-1)]...))
	if p := n.peer(a.sender); p != nil {
		n.heardFrom(p, a)
	}
	if before == nil {
		n.pushCustody(a.link, a.wrapped, a.sender)
	}
}

// route is the link of the freshest path to dest, or nil, and whether it needs the wrapped form.
func (n *Node) route(dest Address) (*link, bool) {
	for _, p := range n.paths.Get(dest) {
		if l := n.link(p.link); l != nil && n.since(p.heard) < pathFresh {
			if nb := l.neighbours.Get(dest); nb != nil {
				return l, p.wrapped && n.since(nb.raw) >= pathFresh
			}
			return l, p.wrapped
		}
	}
	return nil, false
}

func (n *Node) hadPath(dest Address) bool {
	paths := n.paths.Get(dest)
	return len(paths) > 0 && n.since(paths[0].heard) < pathLife
}

// pushCustody sends the mail held for an address towards it (§6). On a radio it may well have
// heard that mail already, so it is only offered.
func (n *Node) pushCustody(l *link, wrapped bool, dest Address) {
	for _, entry := range n.custody.For(dest, idsPerPacket) {
		if l.shared() {
			n.offer(l, entry.ID)
		} else {
			n.serve(l, l.formFor(wrapped), entry)
		}
	}
}

// hopsTravelled estimates the links that an envelope crossed, taking it to have set out with 16.
func hopsTravelled(a *arrival) int {
	if a.fromNeighbour() {
		return 1
	}
	return envelope.MaxHops - int(a.Hops) + 1
}
