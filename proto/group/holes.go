package group

import (
	"cmp"
	"slices"
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

const (
	// maxHoles is how many a member may have. Of those, watchedHoles are looked for at a time.
	maxHoles     = 2048
	watchedHoles = 64
	// maxSkip is how many boxes are stepped past at once on the word of an ack.
	maxSkip = 256
	// ackPatience is how many times longer we wait for a box that only an ack speaks of.
	wireAckPatience  = 3
	radioAckPatience = 40
	// holeLifetime is how long after its author was last heard we stop looking for a box.
	holeLifetime = 5 * pigeonhole.EpochLength
	// holeShift is how often other holes get their turn, if there are too many to watch.
	holeShift = 2 * time.Minute
)

// hole is a box that a stream has moved past before its message was whole: one
// that did not come, or the pointer to a long message. A line holds its place
// in the history, and our acks stop before it.
type hole struct {
	At     pigeonhole.ReadCap
	Line   int64 // 0 if nothing is shown
	Opened int64 // by the steady clock, in seconds: when we last had reason to hope
	Long   *longFetch
	Unlike []byte // in our own stream: the box that we hold there

	reading carrier.Reading
}

func (g *Group) gapLine(m *member, at pigeonhole.ReadCap) Line {
	return Line{Author: m.Key, Mine: m == g.me(), State: Gap, Order: m.Order, Box: at.Counter()}
}

func (h *hole) stop() { stopReading(&h.reading) }

func (g *Group) addHole(now time.Time, m *member, h *hole) {
	h.Opened = now.Unix()
	// The author must learn that we lack it, if another copy of this node had it or they may think it before our time.
	first := len(m.Holes) == 0 || h.At.Counter() < m.Holes[0].At.Counter()
	unsuspected := h.At.Counter() <= m.AckSent || m.Midway && !m.BeganSent && h.Long == nil
	if m != g.me() && !m.stock() && first && unsuspected {
		m.ackBefore(h)
	}
	m.Holes = append(m.Holes, h)
	slices.SortStableFunc(m.Holes, func(a, b *hole) int { return cmp.Compare(a.At.Counter(), b.At.Counter()) })
	g.changed()
}

// ackBefore has our next ack of a member go back to before a hole.
func (m *member) ackBefore(h *hole) { m.AckSent, m.Dissent = h.At.Counter()-1, h.At.Counter()-1 }

func (g *Group) closeHole(m *member, h *hole) {
	h.stop()
	if h.Long != nil {
		g.all.Store.DropPieces(g.ID, h.Line)
	}
	m.Holes = slices.DeleteFunc(m.Holes, func(other *hole) bool { return other == h })
	g.unsorted = true
	g.changed()
}

// giveUp leaves a gap for good.
func (g *Group) giveUp(m *member, h *hole) {
	g.all.Store.SetLineState(h.Line, Gap, "")
	if m != g.me() && h.At.Counter() > m.AckSent {
		m.GivenUp = append(m.GivenUp, h.At.Counter())
	}
	g.closeHole(m, h)
}

func (g *Group) giveUpAll(m *member) {
	for _, h := range slices.Clone(m.Holes) {
		g.giveUp(m, h)
	}
}

// wakeHoles has us look again for what an author wrote, now that they have been heard.
func (g *Group) wakeHoles(now time.Time, m *member) {
	for _, h := range m.Holes {
		h.Opened = now.Unix()
	}
}

func (g *Group) stepHoles(now time.Time, m *member) {
	var wanted []*hole
	for _, h := range slices.Clone(m.Holes) {
		expired := g.all.alarm.Due(time.Unix(h.Opened, 0).Add(holeLifetime))
		switch {
		case expired && h.Line == 0:
			g.closeHole(m, h)
		case expired:
			h.stop()
			g.all.Store.SetLineState(h.Line, Gap, "")
		case h.Long == nil:
			wanted = append(wanted, h)
		}
	}
	if len(wanted) > watchedHoles && g.all.alarm.Due(m.shiftAt) {
		m.shift, m.shiftAt = m.shift+watchedHoles, now.Add(holeShift)
		g.all.alarm.Due(m.shiftAt)
	}
	for i, h := range wanted {
		switch watched := len(wanted) <= watchedHoles || (i+m.shift)%len(wanted) < watchedHoles; {
		case !watched:
			h.stop()
		case h.reading == nil:
			g.watchHole(now, m, h)
		}
	}
	g.stepFetches(now, m)
}

func (g *Group) watchHole(now time.Time, m *member, h *hole) {
	read := g.readOf(m, h.At)
	read.Limit, read.Patient, read.Unlike = 1, true, h.Unlike
	read.Got = func(now time.Time, box carrier.Box) {
		h.reading, g.activeAt = nil, now
		if m == g.me() {
			g.rival(now, Kept{At: h.At}, box.Opened, !box.Tombstone && box.Err == nil)
			g.closeSeek(h.At)
			return
		}
		g.closeHole(m, h)
		g.readBox(now, m, box, h.Line)
		g.applyAcks(now)
	}
	h.reading = g.all.Carrier.Read(now, read)
	h.reading.Expect(now, h.At.Counter(), false)
}

func (g *Group) holeOf(line int64) (*member, *hole) {
	for _, m := range g.Members {
		for _, h := range m.Holes {
			if h.Line == line {
				return m, h
			}
		}
	}
	return nil, nil
}

// noteExists takes word that a member has written the boxes through a counter.
func (g *Group) noteExists(now time.Time, m *member, counter uint64) {
	if counter < m.Next.Counter() || counter <= m.known {
		return
	}
	m.known = counter
	if m.reading != nil {
		m.reading.Expect(now, counter, false)
	}
	g.all.alarm.Soon()
}

// furthest is the last box of a member that we know to exist and have not come to.
func (m *member) furthest() (counter uint64, ok bool) {
	counter = m.known
	if m.reading != nil {
		if early, ok := m.reading.Early(); ok {
			counter = max(counter, early)
		}
	}
	return counter, counter >= m.Next.Counter() && counter > 0
}

// stepPast moves a stream on when it has stood still for long behind boxes that
// are known to exist. Those that are missing become holes, and are filled if they turn up.
func (g *Group) stepPast(now time.Time, m *member) {
	furthest, behind := m.furthest()
	ways := g.all.Carrier.Ways()
	// Until one of rival streams speaks, we cannot tell which to move on.
	if !behind || m.reading == nil || len(m.rivalReadings) > 0 || !ways.Neighbours && !ways.Replica {
		m.behindSince = time.Time{}
		return
	}
	if m.behindSince.IsZero() {
		m.behindSince = now
	}
	patience := g.patience(m != g.me() && g.far(now, m))
	through, room := min(furthest, m.Next.Counter()+maxSkip-1), maxSkip-len(m.Holes)
	if early, ok := m.reading.Early(); ok {
		through, room = early-1, maxHoles-len(m.Holes)
	} else if g.costsAirtime() && m != g.me() {
		patience *= radioAckPatience
	} else {
		patience *= wireAckPatience
	}
	if !g.all.alarm.Due(m.behindSince.Add(patience)) && now.After(m.scanUntil) {
		return
	}
	if m == g.me() {
		room = maxSkip
	}
	if room > 0 {
		m.reading.Skip(min(through, m.Next.Counter()+uint64(room)-1))
	}
}

// Scan looks at once, by every way, for the boxes that are missing, and steps past those that still do not come.
func (g *Group) Scan(now time.Time) {
	for _, m := range g.followed() {
		g.wakeHoles(now, m)
		for _, h := range m.Holes {
			h.stop()
		}
		g.follow(now, m)
		m.scanUntil = now.Add(time.Minute)
		if m.reading != nil {
			m.reading.Inquire(now)
		}
	}
	g.all.Carrier.Hurry(now)
	g.changed()
}
