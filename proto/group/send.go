package group

import (
	"errors"
	"slices"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole/carrier"
)

// How many boxes of ours may be out with no word from anyone: among neighbours, and at a replica that is free.
const (
	directWindow  = 16
	replicaWindow = 8
)

// outgoing is the part of our stream that may not have reached anyone yet.
type outgoing struct {
	flight      []*sending
	outboxEmpty bool
	savingSince time.Time // zero unless lines wait to share a box
}

// sending is a box of ours on its way.
type sending struct {
	Kept
	// urgent is false for a receipt, which nobody waits for or confirms.
	urgent    bool
	broadcast carrier.Writing
	offered   bool // direct delivery is done with it
}

func newSending(box Kept) *sending {
	msg := wholeMessage(box.Data)
	return &sending{Kept: box, urgent: msg == nil || !isReceipt(msg)}
}

// isReceipt reports whether a message of ours says nothing but its acks.
func isReceipt(msg *wire.Message) bool {
	e := msg.Extension
	if msg.Type != wire.TypeControl || e == nil {
		return false
	}
	return len(msg.Acks) > 0 && msg.Numbers == nil && e.Name == "" && len(e.Reactions) == 0 && len(e.Fetched) == 0
}

// Send queues a text or a file, and returns its line. replyTo may be nil.
func (g *Group) Send(text string, file *File, replyTo *Identity) int64 {
	line := Line{Author: g.me().Key, Mine: true, State: Queued, Text: text, File: file, ReplyTo: replyTo}
	g.outboxEmpty = false
	g.changed()
	return g.all.Store.AddLine(g.ID, withStamp(line, g.nextStamp()))
}

// React sends our reaction to a message. An empty text takes it back.
func (g *Group) React(to Identity, text string) error {
	waiting := slices.DeleteFunc(g.Owed.Reactions, func(r wire.Reaction) bool { return r.To == to })
	if len(waiting) == maxOwedReactions {
		return errors.New("too many reactions are waiting to be sent")
	}
	g.Owed.Reactions = append(waiting, wire.Reaction{To: to, Text: text})
	g.all.Store.React(g.ID, to, g.me().Key, true, text, g.nextStamp().Order)
	g.changed()
	return nil
}

// Retry queues a cancelled line again, or fetches a long message that waits to be asked for.
func (g *Group) Retry(now time.Time, line Line) {
	if _, h := g.holeOf(line.ID); h != nil {
		h.stop()
		h.Opened = now.Unix()
		if h.Long != nil {
			h.Long.Wanted = true
		}
	} else if line.State == Cancelled {
		g.all.Store.SetLineState(line.ID, Queued, "")
	}
	g.outboxEmpty, g.depositAt = false, now
	g.all.LookAgain()
	g.all.Carrier.Hurry(now)
	g.changed()
}

// Cancel withdraws a line that nobody is known to hold, or stops fetching a long message.
func (g *Group) Cancel(now time.Time, line Line) error {
	if m, h := g.holeOf(line.ID); h != nil {
		g.giveUp(m, h)
		return nil
	}
	note := ""
	switch line.State {
	case Queued:
	case Sealed, Sent:
		left, err := g.withdraw(now, line)
		if err != nil {
			return err
		}
		if left {
			note = "it had been transmitted, so someone may have read it"
		}
	default:
		return errors.New("only a message that no other node is known to hold can be cancelled")
	}
	g.all.Store.SetLineState(line.ID, Cancelled, note)
	return nil
}

// withdraw puts an empty box in the place of a line's. Readers step over that in
// silence, and unlike a tombstone it reaches them with its signature.
func (g *Group) withdraw(now time.Time, line Line) (left bool, err error) {
	box, ok := g.all.Store.Box(g.ID, g.me().Key, line.Box)
	if !ok {
		return true, nil
	}
	if len(box.Lines) > 1 {
		return false, errors.New("it shares a box with other messages, which may already have left")
	}
	left = box.Left || g.depositProgress(box.ID).Left
	if g.dropLong(now, box) && box.Confirmed {
		return left, nil
	}
	g.stopDeposit(box.ID)
	g.land(box.Position, true)
	empty := kept(g.Own.At(box.At).Sign(nil), InStream, now)
	empty.Own, empty.Position, empty.Order, empty.Due = true, box.Position, box.Order, true
	empty.ID = g.all.Store.PutBox(g.ID, empty)
	g.flight = append(g.flight, newSending(empty))
	slices.SortFunc(g.flight, func(a, b *sending) int { return int(a.Position - b.Position) })
	// The acks in it are owed again.
	for _, m := range g.others() {
		m.AckSent, m.BeganSent = 0, false
	}
	g.depositsIdle = false
	g.changed()
	return left, nil
}

// resume takes up the boxes that were on their way when the node stopped.
func (g *Group) resume(now time.Time) {
	if g.Retired {
		return
	}
	for _, box := range g.all.Store.OwnBoxes(g.ID, g.Unconfirmed, int(g.position()-g.Unconfirmed)) {
		known := slices.ContainsFunc(g.flight, func(s *sending) bool { return s.Position == box.Position })
		if !box.Confirmed && !known {
			g.flight = append(g.flight, newSending(box))
		}
	}
	g.noteLastRead(now)
	g.doubtSoon(now)
	g.noteRestore(now)
}

// direct reports whether our boxes go straight to neighbours.
func (g *Group) direct() bool {
	ways := g.all.Carrier.Ways()
	return ways.Neighbours && (g.anyRoost() || len(g.others()) == 0 && !ways.Free())
}

// hasRoom reports whether another box may be sealed. Lines that wait can still be packed or cancelled.
func (g *Group) hasRoom() bool {
	window := 1
	switch {
	case g.direct():
		window = directWindow
	case g.all.Carrier.Ways().Free():
		window = replicaWindow
	}
	isLeaving := func(s *sending) bool { return s.urgent && !s.Left && !s.offered }
	return g.unconfirmed() < window && (!g.direct() || !slices.ContainsFunc(g.flight, isLeaving))
}

// makeRoom stops waiting for word of the oldest box that is out, if those who could give it
// must not hold us up. They ask for that box when they hear of a later one.
func (g *Group) makeRoom() {
	isOut := func(s *sending) bool { return s.urgent && s.Left && !s.Confirmed }
	for g.direct() {
		first := slices.IndexFunc(g.flight, isOut)
		if first < 0 {
			return
		}
		position := g.flight[first].Position
		joinedSince := slices.ContainsFunc(g.others(), func(m *member) bool { return m.Since > position })
		inTheWay := g.unconfirmed() >= directWindow && (joinedSince || g.answering() != nil)
		if g.awaited(position) && !inTheWay {
			return
		}
		g.land(position, false)
		g.all.alarm.Soon()
	}
}

// unconfirmed counts the boxes on their way that somebody waits for.
func (g *Group) unconfirmed() (n int) {
	for _, s := range g.flight {
		if s.urgent && !s.Confirmed {
			n++
		}
	}
	return n
}

// allLeft reports whether nothing of ours is waiting to be transmitted.
func (g *Group) allLeft() bool {
	return !slices.ContainsFunc(g.flight, func(s *sending) bool { return !s.Left && !s.Confirmed })
}

func (g *Group) stepSending(now time.Time) {
	g.makeRoom()
	for _, s := range g.flight {
		if g.direct() && s.broadcast == nil && !s.offered {
			g.broadcast(now, s)
		}
	}
	// A box that the replica holds is still offered to neighbours, but only the last few.
	spare := len(g.flight) - directWindow
	g.flight = slices.DeleteFunc(g.flight, func(s *sending) bool {
		spare--
		over := s.Confirmed && (s.broadcast == nil || spare >= 0) || s.offered && s.Left
		if over {
			stopWriting(&s.broadcast, false)
		}
		return over
	})
	first := g.position()
	if i := slices.IndexFunc(g.flight, func(s *sending) bool { return !s.Confirmed }); i >= 0 {
		first = g.flight[i].Position
	}
	if first != g.Unconfirmed {
		g.Unconfirmed, g.dirty = first, true
	}
}

func (g *Group) broadcast(now time.Time, s *sending) {
	quiet := !s.urgent || !g.awaited(s.Position)
	if s.Left && quiet {
		s.offered = true
		return
	}
	way := carrier.Broadcast
	if s.Left {
		way = carrier.Offer
	}
	s.broadcast = g.all.Carrier.Write(now, carrier.Write{
		Box: s.Opened(), Way: way, Reach: g.reach, Quiet: quiet, Urgent: s.urgent,
		Left: func(time.Time) { g.left(s) },
		Done: func(now time.Time, outcome carrier.Outcome) {
			s.broadcast, s.offered = nil, s.Left || outcome.Held
			if outcome.Held {
				g.confirm(s.Kept)
			}
			g.all.alarm.Soon()
		},
	})
}

// left notes that a box has been transmitted.
func (g *Group) left(s *sending) {
	s.Left = true
	g.all.alarm.Soon()
	box, ok := g.all.Store.Box(g.ID, g.me().Key, s.At.Counter())
	if !ok {
		return
	}
	box.Left, g.depositsIdle, g.depositAt = true, false, time.Time{}
	g.all.Store.SetMarks(box.ID, box.Marks)
	if !box.Confirmed && g.longAt(box.Position) == nil {
		g.setStates(box.Lines, Sent)
	}
}

// confirm notes that another node holds a box of our stream.
func (g *Group) confirm(box Kept) {
	for _, s := range g.flight {
		s.Confirmed = s.Confirmed || s.Position == box.Position
	}
	box, ok := g.all.Store.Box(g.ID, g.me().Key, box.At.Counter())
	if !ok || box.Confirmed {
		return
	}
	box.Confirmed = true
	g.all.Store.SetMarks(box.ID, box.Marks)
	if g.longAt(box.Position) == nil {
		g.setStates(box.Lines, Stored)
	}
	g.all.alarm.Soon()
}

func (g *Group) setStates(lines []int64, state State) {
	for _, line := range lines {
		g.all.Store.SetLineState(line, state, "")
	}
}

// land stops sending the box at a position.
func (g *Group) land(position int64, recall bool) {
	g.flight = slices.DeleteFunc(g.flight, func(s *sending) bool {
		if s.Position == position {
			stopWriting(&s.broadcast, recall)
		}
		return s.Position == position
	})
}

func (g *Group) stopSending() {
	for _, s := range g.flight {
		stopWriting(&s.broadcast, true)
	}
	for _, long := range g.Long {
		long.stop()
	}
	g.flight = nil
}
