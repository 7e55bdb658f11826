package group

import (
	"cmp"
	"errors"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

const (
	maxLong       = MaxFile + 4096
	maxLongPieces = maxLong/(pigeonhole.MinSize-1) + 1
	// So many long messages of one member are fetched at a time, besides those that have stalled.
	maxFetches        = 4
	maxStalledFetches = 16
	// unaskedPieces is the longest message that is broadcast, and that is fetched unasked where it costs airtime.
	unaskedPieces = 8
	// keptPieces is the longest message whose pieces we keep to repair for others.
	keptPieces = 512
	// lostAfter is how long a fetch stands still before its line is shown as a gap.
	lostAfter = 24 * time.Hour
)

// longFetch is a long message that is arriving. It is stored.
type longFetch struct {
	Next    pigeonhole.ReadCap
	Done    int
	Total   int // 0 if the pointer did not say
	Size    int
	Wanted  bool  // the user asked for it
	MovedAt int64 // by the steady clock, in seconds
	Lost    bool  // it is shown as a gap
	Airtime bool  // its pointer came over a radio
}

func (g *Group) beginLong(now time.Time, m *member, at pigeonhole.ReadCap, pointer []byte, place int64) error {
	pieces, first, err := wire.ParsePointer(pointer[1:])
	if err != nil {
		return err
	}
	if pieces > maxLongPieces {
		return errors.New("it announces a message of over 16 MiB")
	}
	if len(m.Holes) >= maxHoles {
		return errors.New("too many of their long messages are waiting")
	}
	line := g.gapLine(m, at)
	line.State, line.Order = Fetching, max(g.Clock, m.Order)
	place = g.putLine(place, line)
	m.LastContent = max(m.LastContent, at.Counter())
	first, _ = first.Twin()
	long := &longFetch{Next: first, Total: int(pieces), MovedAt: now.Unix(), Airtime: m.Where.OurRadio || m.Where.OtherRadio}
	g.addHole(now, m, &hole{At: at, Line: place, Long: long})
	return nil
}

func (g *Group) wants(long *longFetch) bool {
	ways := g.all.Carrier.Ways()
	free := ways.Deposit == 0 && !long.Airtime && (ways.Replica || ways.Neighbours && !g.costsAirtime())
	return long.Wanted || max(long.Total, long.Done+1) <= unaskedPieces || free
}

func (g *Group) stepFetches(now time.Time, m *member) {
	moving, stalled := 0, 0
	for _, h := range m.Holes {
		long := h.Long
		if long == nil || !g.wants(long) || since(now, h.Opened) >= holeLifetime {
			continue
		}
		if h.reading == nil && moving < maxFetches && stalled < maxStalledFetches {
			g.fetch(now, m, h)
		}
		if h.reading == nil {
			continue
		}
		movedAt := time.Unix(long.MovedAt, 0)
		if g.all.alarm.Due(movedAt.Add(g.patience(g.far(now, m)))) {
			stalled++
		} else {
			moving++
		}
		if !long.Lost && g.all.alarm.Due(movedAt.Add(lostAfter)) {
			long.Lost, g.dirty = true, true
			g.all.Store.SetLineState(h.Line, Gap, "")
		}
	}
}

func (g *Group) fetch(now time.Time, m *member, h *hole) {
	long := h.Long
	read := g.readOf(m, long.Next)
	read.Limit, read.Expected, read.Own, read.Bulk = max(0, long.Total-long.Done), true, false, long.Total > unaskedPieces
	read.Got = func(now time.Time, box carrier.Box) { g.gotPiece(now, m, h, box) }
	if !long.Lost {
		long.MovedAt = now.Unix()
	}
	h.reading = g.all.Carrier.Read(now, read)
	h.reading.Expect(now, long.Next.Counter()+uint64(max(read.Limit, 1))-1, long.Done == 0 && !read.Bulk)
}

func (g *Group) gotPiece(now time.Time, m *member, h *hole, box carrier.Box) {
	long, piece := h.Long, box.Data
	long.Next, long.Done, long.Size, long.MovedAt = box.At.Advance(1), long.Done+1, long.Size+len(piece)-1, now.Unix()
	if long.Lost {
		long.Lost = false
		g.all.Store.SetLineState(h.Line, Fetching, "")
	}
	if len(piece) > 0 && long.Total > 0 && long.Total <= keptPieces {
		record := kept(box.Opened, InPieces, now)
		if m == g.me() {
			record.Own, record.Position = true, int64(h.At.Counter()-g.Start)
		}
		g.keep(now, record, box.Direct)
		g.depositsIdle = false
	}
	g.changed()
	switch {
	case len(piece) > 0 && piece[0] == wire.Final:
		g.all.Store.AddPiece(g.ID, h.Line, piece[1:])
		message := g.all.Store.Pieces(g.ID, h.Line)
		g.closeHole(m, h)
		g.finishLong(now, m, h, message, box)
	case len(piece) == 0 && box.Err == nil && !box.Tombstone && m.Extended:
		g.all.Store.DeleteLine(h.Line) // its author has cancelled it
		g.closeHole(m, h)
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

func (g *Group) finishLong(now time.Time, m *member, h *hole, message []byte, last carrier.Box) {
	pointer, held := g.all.Store.Box(g.ID, m.Key, h.At.Counter())
	pointer.At = h.At
	var lines []Line
	if m != g.me() {
		lines = g.readMessage(now, m, &pointer, message)
	} else if msg, err := wire.Parse(message); err == nil {
		lines = g.linesOf(m, h.At, msg)
	}
	shown := g.show(lines, h.Line, last.Direct)
	if _, first, _ := piecesOf(pointer.Data); m == g.me() && held && (pointer.Disputed || first.Key() != last.At.Key()) {
		// It was another copy's, and shares its index with a box of ours.
		g.sendAgain(Kept{Lines: shown}, nil)
	} else if held {
		pointer.Lines = shown
		g.all.Store.PutBox(g.ID, pointer)
	}
	if passedOver := h.At.Counter() <= m.AckSent; passedOver && held && m.Extended && m != g.me() && g.all.Receipts != Never {
		g.Owed.Fetched = append(g.Owed.Fetched, wire.Fetched{Counter: h.At.Counter(), Digest: digestOf(pointer.Signature[:])})
	}
	g.applyAcks(now)
}
