package group

import (
	"cmp"
	"slices"
	"time"

	"roost/proto/group/internal/wire"
)

// The acks that others send: whose stream each is of, and what it proves.

// claim is an ack of our stream that has yet to be believed. It is stored.
type claim struct {
	Position int64
	Digest   wire.Digest
}

// maxClaims is how many a member may have waiting, behind a box of theirs that we lack.
const maxClaims = 64

// lacksFrom is the position of the first box of ours that a member may lack.
func (m *member) lacksFrom() int64 { return max(m.AckedOurs, m.Since) }

// lackedFrom is the position of the first box of ours that anyone may lack.
func (g *Group) lackedFrom() int64 {
	first := g.position()
	for _, m := range g.others() {
		first = min(first, m.lacksFrom())
	}
	if g.PlainFrom != nil {
		first = min(first, *g.PlainFrom)
	}
	for _, in := range g.Inductions {
		if in.From != nil && in.Stage != ended {
			first = min(first, in.From.Position)
		}
	}
	return first
}

// awaited reports whether a member has yet to acknowledge our box at a position.
func (g *Group) awaited(position int64) bool {
	return slices.ContainsFunc(g.others(), func(m *member) bool { return m.lacksFrom() <= position })
}

// ackTarget returns the member whose stream an ack is of. Streams start at random
// counters, so where a roster is unknown or wrong the counter itself tells.
func (g *Group) ackTarget(roster map[uint8]wire.Prefix, ack wire.Ack) *member {
	if m := g.byPrefix(roster[ack.Member]); m != nil && m.spans(ack.Counter) {
		return m
	}
	return g.streamAt(ack.Counter)
}

func (m *member) spans(counter uint64) bool {
	return counter-(m.Start-1<<32) <= m.Next.Counter()+maxLead-(m.Start-1<<32)
}

// streamAt returns the member whose stream has a counter, if there is exactly one.
func (g *Group) streamAt(counter uint64) (found *member) {
	for _, m := range g.Members {
		if m.spans(counter) {
			if found != nil {
				return nil
			}
			found = m
		}
	}
	return found
}

// takeAcks records the acks in a member's message. Those of a late box take none back.
func (g *Group) takeAcks(now time.Time, m *member, msg *wire.Message, late bool) {
	if e := msg.Extension; e != nil {
		g.takeExceptions(m, e)
		g.takeFetched(m, e.Fetched)
	}
	roster := g.rosterOf(m)
	for i, ack := range msg.Acks {
		if !late || ack.Counter > m.Acks[ack.Member] {
			m.Acks[ack.Member] = ack.Counter
		}
		switch target := g.ackTarget(roster, ack); {
		case target == nil && g.byPrefix(roster[ack.Member]) == g.me():
			m.Problem = neverWrote
		case target == nil && g.byPrefix(roster[ack.Member]) != nil:
			m.Problem = "an acknowledgement with an absurd counter was ignored"
		case target == g.me() && ack.Counter+1 >= g.Start:
			claim := claim{Position: int64(ack.Counter - g.Start)}
			if !late && msg.Extension != nil && claim.Position+1 < m.AckedOurs {
				// They have gone back to a backup, and lack again what they had.
				m.AckedOurs, m.Claims = claim.Position+1, nil
				g.doubtAt = now
			}
			if msg.Extension != nil {
				claim.Digest = msg.Extension.Acked[i]
			} else {
				g.mayLackTwins(claim.Position + 1)
			}
			g.takeClaim(now, m, claim)
		}
	}
}

// takeExceptions notes which of our boxes a member's acks do not speak for, and at which they saw us move.
func (g *Group) takeExceptions(m *member, e *wire.Extension) {
	for _, counter := range e.Moved {
		if g.me().spans(counter) {
			m.SawMoves = withMove(m.SawMoves, counter)
		}
	}
	for _, counter := range e.Began {
		if counter >= g.Start && g.me().spans(counter) {
			m.Since = int64(counter - g.Start)
		}
	}
	for _, counter := range e.Skipped {
		if position := int64(counter - g.Start); position >= m.AckedOurs && g.me().spans(counter) && len(m.Skipped) < maxHoles {
			m.Skipped = append(m.Skipped, position)
		}
	}
}

// takeFetched marks the long messages of ours that a member has read after passing over them.
func (g *Group) takeFetched(m *member, fetched []wire.Fetched) {
	for _, f := range fetched {
		pointer, ok := g.all.Store.Box(g.ID, g.me().Key, f.Counter)
		if ok && digestOf(pointer.Signature[:]) == f.Digest {
			g.markRead(m, pointer)
		}
	}
}

func (g *Group) markRead(m *member, box Kept) {
	if long := g.longAt(box.Position); long != nil && long.Signed == long.Total {
		long.Held = long.Total
	}
	for _, line := range box.Lines {
		g.all.Store.MarkRead(line, m.Key)
	}
}

func (g *Group) takeClaim(now time.Time, m *member, c claim) {
	if c.Position >= g.position() && !g.believeLead(now, m, c) {
		m.Problem = neverWrote
		return
	}
	if len(m.Claims) == maxClaims {
		m.Claims = m.Claims[:maxClaims-1]
	}
	m.Claims = append(m.Claims, c)
	slices.SortStableFunc(m.Claims, func(a, b claim) int { return cmp.Compare(a.Position, b.Position) })
}

// applyAcks acts on every member's acks. It runs after each box, since that
// may have explained a roster that an earlier ack relied on.
func (g *Group) applyAcks(now time.Time) {
	furthest := map[*member]uint64{}
	for _, acker := range g.others() {
		roster := g.rosterOf(acker)
		for index, counter := range acker.Acks {
			if m := g.ackTarget(roster, wire.Ack{Member: index, Counter: counter}); m != nil {
				furthest[m] = max(furthest[m], counter)
			}
		}
		// A box of theirs that we lack may dispute what a later one acks.
		whole := !slices.ContainsFunc(acker.Holes, func(h *hole) bool { return h.Long == nil })
		for len(acker.Claims) > 0 && acker.Claims[0].Position < g.position() && (whole || !acker.Extended) {
			c := acker.Claims[0]
			acker.Claims = acker.Claims[1:]
			g.ackedBy(now, acker, c)
		}
	}
	for _, m := range g.others() {
		// What another copy of this node acknowledged exists too.
		g.noteExists(now, m, max(furthest[m], m.AckSent))
	}
	g.noteLastRead(now)
}

// ackedBy marks our messages as read, unless the member has read other boxes in their places.
func (g *Group) ackedBy(now time.Time, m *member, c claim) {
	from := m.lacksFrom()
	if c.Position < from {
		return
	}
	if g.disputes(m, c) {
		g.dispute(now, m, from, c.Position)
	} else {
		m.OnBranch = nil
	}
	for _, box := range g.all.Store.OwnBoxes(g.ID, from, int(c.Position-from+1)) {
		if box.Position > c.Position {
			break
		}
		g.confirm(box)
		g.land(box.Position, false)
		if !slices.Contains(m.Skipped, box.Position) {
			g.markRead(m, box)
		}
	}
	m.AckedOurs = c.Position + 1
	m.Skipped = slices.DeleteFunc(m.Skipped, func(position int64) bool { return position < m.AckedOurs })
	g.depositsIdle, g.depositAt, g.pruneAt = false, time.Time{}, now
}

// expand lists what a compact box of a member may stand for. Each ack's counter
// is near the member's last one for that stream, or near where we have read that stream to.
func (g *Group) expand(m *member) func(compact []byte) [][]byte {
	return func(compact []byte) (candidates [][]byte) {
		roster := g.rosterOf(m)
		for _, preferLast := range []bool{true, false} {
			data := wire.Expand(compact, func(index uint8) (uint64, bool) {
				last, acked := m.Acks[index]
				if target := g.byPrefix(roster[index]); target != nil && (!acked || !preferLast) {
					return target.Next.Counter(), true
				}
				return last, acked
			})
			if data != nil && (len(candidates) == 0 || !slices.Equal(candidates[0], data)) {
				candidates = append(candidates, data)
			}
		}
		return candidates
	}
}
