package group

import (
	"cmp"
	"slices"
	"time"

	"roost/proto/group/internal/wire"
)

const (
	promptReceipt = 30 * time.Second
	// On a radio, a round of receipts from the whole group is held to about one
	// part in so many of the time: directly, and through a replica.
	directReceiptSpacing  = 400
	replicaReceiptSpacing = 1000
	// relayedReceiptCost is how much more a receipt costs where relays repeat it.
	relayedReceiptCost = 3
	latestReceipt      = 12 * time.Hour
	// maxLead is the furthest ahead of us that we believe an ack of a stream.
	maxLead    = 1 << 16
	neverWrote = "an acknowledgement of a box that we never wrote was ignored"
)

// position is how many boxes we have written.
func (g *Group) position() int64 { return int64(g.Own.Read().Counter() - g.Start) }

// readThrough is the end of the unbroken run that we have read of a member's stream.
// It passes a long message that we do not want, if we can tell its author so.
func (g *Group) readThrough(m *member) (counter uint64, ok bool) {
	next := m.Next.Counter()
	if i := slices.IndexFunc(m.Holes, func(h *hole) bool { return !g.passes(m, h) }); i >= 0 {
		next = m.Holes[i].At.Counter()
	}
	return next - 1, next > m.Start
}

func (g *Group) passes(m *member, h *hole) bool {
	return m.Extended && h.Long != nil && (!g.wants(h.Long) || h.At.Counter() <= m.AckSent)
}

// owedAck returns the ack of a member's stream that is to be sent, if any.
func (g *Group) owedAck(m *member) (counter uint64, ok bool) {
	if m.Dissent != 0 {
		return m.Dissent, true
	}
	through, ok := g.readThrough(m)
	return through, ok && through > m.AckSent
}

// addAcks gives a message the acks that have moved, as far as its box has room.
func (g *Group) addAcks(msg *wire.Message) {
	g.addAcksOf(msg, slices.Concat(g.removedBy(g.me()), g.others()))
}

// addAcksOf is addAcks for some members. The acks name those that our roster has, or is about to have.
func (g *Group) addAcksOf(msg *wire.Message, members []*member) {
	type owing struct {
		*member
		wire.Ack
	}
	var all []owing
	for _, m := range members {
		index, numbered := indexOf(g.me().Roster, m.Key)
		if n := msg.Numbers; !numbered && n != nil {
			i := slices.Index(n.Prefixes, wire.PrefixOf(m.Key))
			index, numbered = n.First+uint8(i), i >= 0
		}
		if counter, ok := g.owedAck(m); ok && numbered {
			all = append(all, owing{m, wire.Ack{Member: index, Counter: counter}})
		}
	}
	// If not all fit, those stay that have waited longest.
	slices.SortStableFunc(all, func(a, b owing) int { return cmp.Compare(a.AckSentAt, b.AckSentAt) })
	for ; ; all = all[:len(all)-1] {
		e := msg.Extension
		msg.Acks, e.Acked, e.Skipped, e.Began, e.Moved = nil, nil, nil, nil, nil
		for _, o := range slices.SortedFunc(slices.Values(all), func(a, b owing) int { return cmp.Compare(a.Member, b.Member) }) {
			msg.Acks, e.Acked = append(msg.Acks, o.Ack), append(e.Acked, g.digest(o.member, o.Counter))
			if o.Midway && !o.BeganSent {
				e.Began = append(e.Began, o.Start)
			}
			isOutside := func(counter uint64) bool { return counter <= o.AckSent || counter > o.Counter }
			e.Skipped = append(e.Skipped, slices.DeleteFunc(o.passedOver(), isOutside)...)
			e.Moved = append(e.Moved, slices.DeleteFunc(slices.Clone(o.MovedAt), isOutside)...)
		}
		if len(all) == 0 || fits(msg) {
			return
		}
		// One stream may have more to pass over than a box can name, so its ack goes in steps.
		if last := &all[len(all)-1]; len(all) == 1 && len(e.Skipped) > 1 {
			last.Counter = e.Skipped[len(e.Skipped)/2] - 1
			all = append(all, *last)
		}
	}
}

// passedOver lists the boxes that our acks pass though we have not read them.
func (m *member) passedOver() []uint64 {
	counters := slices.Clone(m.GivenUp)
	for _, h := range m.Holes {
		counters = append(counters, h.At.Counter())
	}
	slices.Sort(counters)
	return counters
}

// sentAcks notes the acks in a message of ours.
func (g *Group) sentAcks(msg *wire.Message) {
	for _, ack := range msg.Acks {
		m := g.ackTarget(g.me().Roster, ack)
		if m == nil || m == g.me() {
			continue
		}
		if m.Dissent == ack.Counter {
			m.Dissent = 0
		}
		m.AckSent, m.AckSentAt, m.BeganSent = max(m.AckSent, ack.Counter), g.position(), true
		m.GivenUp = slices.DeleteFunc(m.GivenUp, func(counter uint64) bool { return counter <= m.AckSent })
		g.UnackedSince = 0
	}
}

// receiptDelay is how long an ack waits to ride on something else.
func (g *Group) receiptDelay() time.Duration {
	ways, others := g.all.Carrier.Ways(), time.Duration(len(g.others()))
	var delay time.Duration
	if reach := g.reach(); g.direct() && (reach.OurRadio || reach.OtherRadio) {
		delay = others * directReceiptSpacing * ways.Line
		if reach.Relays {
			delay *= relayedReceiptCost
		}
	}
	throughReplica := !ways.Direct || slices.ContainsFunc(g.others(), func(m *member) bool { return !m.Where.Heard || m.stock() })
	if throughReplica {
		round := others * ways.Serving
		if !ways.Local {
			round *= others // each receipt is sent on to each reader in turn
		}
		delay = max(delay, round*replicaReceiptSpacing)
	}
	if g.all.Receipts == Always {
		return promptReceipt
	}
	return min(max(delay, promptReceipt), latestReceipt)
}

// receiptDue reports whether content has waited long enough for its ack.
func (g *Group) receiptDue(now time.Time) bool {
	owed, dissent := false, false
	for _, m := range g.others() {
		if _, ok := g.owedAck(m); ok {
			owed, dissent = owed || m.LastContent > m.AckSent, dissent || m.Dissent != 0
		}
	}
	if owed != (g.UnackedSince != 0) {
		g.UnackedSince, g.dirty = 0, true
		if owed {
			g.UnackedSince = now.Unix()
		}
	}
	if dissent {
		return true
	}
	if !owed || g.all.Receipts == Never {
		return false
	}
	return g.all.alarm.Due(time.Unix(g.UnackedSince, 0).Add(g.receiptDelay())) || g.lullReceiptDue(now)
}
