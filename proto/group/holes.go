package group

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/client"
)

const (
	// A hole is given up after so many further boxes, or once no author would still rewrite it.
	holeBoxes    = 256
	holeLifetime = 5 * pigeonhole.EpochLength

	maxLong       = MaxFile + 4096
	maxLongPieces = maxLong/(pigeonhole.MinSize-1) + 1
	maxFetches    = 4 // at a time, for each member
	// radioPieces is the longest message that is fetched unasked where it costs airtime.
	radioPieces = 8
	// stalledAfter is how long a fetch has stood still when a scan calls it lost.
	stalledAfter = 10 * time.Minute
	// scanFor is how long after a scan a box that arrives out of turn moves the stream on.
	scanFor = 30 * time.Minute
	// recheckEvery is how often we look whether an author has written a skipped box again.
	recheckEvery = 12 * time.Hour
	// How long others may be ahead of us before we offer a scan.
	behindGrace      = time.Minute
	radioBehindGrace = 30 * time.Minute
)

// hole is a box that a stream has moved past before its message was whole:
// one that a scan skipped, or the pointer to a long message. A line holds its
// place in the history, and our acks stop before it.
type hole struct {
	At     pigeonhole.ReadCap
	Line   int64
	Opened int64 // by the steady clock, in seconds
	Long   *longFetch

	follower *client.Follower
	retry    bool // read it again
}

type longFetch struct {
	Next    pigeonhole.ReadCap
	Done    int
	Total   int // 0 if the pointer did not say
	Size    int
	Wanted  bool  // the user asked for it
	MovedAt int64 // by the steady clock, in seconds
}

func gapLine(m *member) Line { return Line{Author: m.Key, State: Gap} }

func (h *hole) stop() {
	h.follower.Stop()
	h.follower = nil
}

func (g *Group) addHole(now time.Time, m *member, h *hole) {
	h.Opened = now.Unix()
	m.Holes = append(m.Holes, h)
	slices.SortFunc(m.Holes, func(a, b *hole) int { return cmp.Compare(a.At.Counter(), b.At.Counter()) })
}

func (g *Group) closeHole(m *member, h *hole) {
	h.stop()
	if h.Long != nil {
		g.all.Store.DropPieces(g.ID, h.Line)
	}
	m.Holes = slices.DeleteFunc(m.Holes, func(other *hole) bool { return other == h })
	g.changed()
}

// giveUp leaves a gap for good.
func (g *Group) giveUp(m *member, h *hole) {
	g.all.Store.SetLine(h.Line, gapLine(m))
	g.closeHole(m, h)
}

func (g *Group) stepHoles(now time.Time, m *member) {
	fetches, reading := 0, false
	var newest *hole // of the skipped boxes, the likeliest to be written again
	for _, h := range slices.Backward(slices.Clone(m.Holes)) {
		moving := h.Long != nil && h.follower != nil && now.Unix()-h.Long.MovedAt < int64(stalledAfter/time.Second)
		switch {
		case m.Next.Counter()-h.At.Counter() > holeBoxes && !moving, g.all.alarm.Due(time.Unix(h.Opened, 0).Add(holeLifetime)):
			g.giveUp(m, h)
		case h.Long == nil:
			reading, newest = reading || h.follower != nil, cmp.Or(newest, h)
		case g.wants(h.Long) && fetches < maxFetches:
			fetches++
			g.fetch(now, m, h)
		}
	}
	if newest != nil && g.all.alarm.Due(m.recheckAt) {
		newest.retry, m.recheckAt = true, now.Add(recheckEvery)
	}
	if i := slices.IndexFunc(m.Holes, func(h *hole) bool { return h.retry }); i >= 0 && !reading {
		g.readAgain(now, m, m.Holes[i])
	}
}

func (g *Group) readAgain(now time.Time, m *member, h *hole) {
	h.retry = false
	h.follower = g.all.Client.Follow(now, &client.Follower{At: h.At, Once: true,
		Got: func(now time.Time, box pigeonhole.ReadCap, content client.Content) {
			h.follower = nil
			g.all.alarm.Soon()
			if !content.Missing {
				m.recheckAt = now
				g.closeHole(m, h)
				g.readBox(now, m, box, content, h.Line)
				g.applyAcks(now)
			}
		}})
}

func (g *Group) beginLong(now time.Time, m *member, box pigeonhole.ReadCap, pointer []byte, place int64) error {
	pieces, at, err := wire.ParsePointer(pointer)
	if err != nil {
		return err
	}
	if pieces > maxLongPieces {
		return errors.New("it announces a message of over 16 MiB")
	}
	line := Line{Author: m.Key, State: Fetching}
	if place == 0 {
		place = g.all.Store.AddLine(g.ID, line)
	} else {
		g.all.Store.SetLine(place, line)
	}
	m.LastBox = "long message"
	g.addHole(now, m, &hole{At: box, Line: place, Long: &longFetch{Next: at, Total: int(pieces), MovedAt: now.Unix()}})
	return nil
}

func (g *Group) wants(long *longFetch) bool {
	return long.Wanted || max(long.Total, long.Done+1) <= radioPieces || !g.all.Client.OnRadio()
}

func (g *Group) fetch(now time.Time, m *member, h *hole) {
	if h.follower != nil {
		return
	}
	long := h.Long
	h.follower = g.all.Client.Follow(now, &client.Follower{At: long.Next, Limit: max(0, long.Total-long.Done), Expected: true,
		Got: func(now time.Time, _ pigeonhole.ReadCap, content client.Content) {
			long.Next, long.Done, long.Size, long.MovedAt = h.follower.At, long.Done+1, long.Size+len(content.Data)-1, now.Unix()
			g.gotPiece(now, m, h, content.Data)
		}})
}

func (g *Group) gotPiece(now time.Time, m *member, h *hole, piece []byte) {
	long := h.Long
	g.changed()
	switch {
	case len(piece) > 0 && piece[0] == wire.Final:
		message := append(g.all.Store.Pieces(g.ID, h.Line), piece[1:]...)
		g.closeHole(m, h)
		g.show(g.readMessage(m, h.At, message), h.Line)
		g.applyAcks(now)
	case len(piece) == 0 || piece[0] != wire.Chunk || long.Done == cmp.Or(long.Total, maxLongPieces) || long.Size > maxLong:
		m.refuse(h.At, errors.New("its long message is deleted, malformed or too long"))
		g.giveUp(m, h)
	default:
		g.all.Store.AddPiece(g.ID, h.Line, piece[1:])
		if !g.wants(long) {
			h.stop()
		}
	}
}

func (g *Group) holeOf(line int64) (*member, *hole) {
	for _, m := range g.others() {
		for _, h := range m.Holes {
			if h.Line == line {
				return m, h
			}
		}
	}
	return nil, nil
}

// furthest is the last box of a member that we know to exist and have not come to.
func (m *member) furthest() (counter uint64, ok bool) {
	counter = m.ackedByOthers
	for _, f := range m.followers {
		early, _ := f.Furthest()
		counter = max(counter, early)
	}
	return counter, counter >= m.Next.Counter() && counter > 0
}

func (m *member) noteBehind(now time.Time) {
	if _, behind := m.furthest(); !behind {
		m.behindSince = time.Time{}
	} else if m.behindSince.IsZero() {
		m.behindSince = now
	}
}

func (m *member) overtaken(now time.Time, f *client.Follower) {
	m.noteBehind(now)
	if counter, ok := f.Furthest(); ok && now.Before(m.scanUntil) {
		f.SkipThrough(counter)
	}
}

// Scan reads skipped boxes again, and moves each stream past the boxes that
// others have read or that a later box has overtaken. Those that still cannot
// be found stay in the history as gaps.
func (g *Group) Scan(now time.Time) {
	g.applyAcks(now)
	for _, m := range g.others() {
		for _, h := range m.Holes {
			h.retry = h.Long == nil
			if h.Long != nil && g.wants(h.Long) && now.Sub(time.Unix(h.Long.MovedAt, 0)) > stalledAfter {
				g.all.Store.SetLine(h.Line, gapLine(m))
			}
		}
		g.follow(now, m)
		m.scanUntil = now.Add(scanFor)
		// Until one of rival streams speaks, we cannot tell which to move on.
		if counter, ok := m.furthest(); ok && len(m.followers) == 1 {
			m.followers[0].SkipThrough(min(counter, m.Next.Counter()+holeBoxes-1))
		}
		for _, f := range m.followers {
			f.Probe(now)
		}
	}
	g.changed()
}
