package group

import (
	"encoding/binary"
	"slices"
	"time"

	"golang.org/x/crypto/blake2b"

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

const (
	// Where no radio is involved, a message over largeMessage goes in the larger boxes, of which it needs a sixth.
	largeMessage   = 64 << 10
	largePieceSize = pigeonhole.MixnetSize - 1
	// piecesPerTurn is how many are signed before the node sees to other work.
	piecesPerTurn = 48
)

// longWrite is a long message of ours. Its pointer goes first, so that it keeps
// its place and no later line waits for it. Exported fields are stored.
type longWrite struct {
	Line      int64
	Position  int64               // of its pointer
	Next      pigeonhole.WriteCap // at piece Signed
	PieceSize int
	Total     int
	Signed    int
	Held      int // pieces that another node is known to hold
	Told      bool

	message    *longMessage
	broadcasts []carrier.Writing
	stock      `cbor:"-"`
}

func (long *longWrite) stop() {
	for i := range long.broadcasts {
		stopWriting(&long.broadcasts[i], true)
	}
}

// planLong decides where a line's pieces go. That follows from the line alone,
// so a restored backup that sends it again writes the very same pieces.
func (g *Group) planLong(line Line, pieceSize int) (long *longWrite, pointer []byte) {
	seed := slices.Concat([]byte("roost pieces"), g.Own[:32], line.Identity[:])
	seed = binary.AppendUvarint(binary.AppendUvarint(seed, uint64(pieceSize)), g.Aborts[line.ID])
	stream := voucher.Stream(blake2b.Sum256(seed))
	if pieceSize == twinnedPieceSize {
		stream = g.twinnedStream(stream.Read().Index())
	}
	long = &longWrite{Line: line.ID, Position: g.position(), Next: stream, PieceSize: pieceSize, message: g.longMessageOf(line)}
	if twin, ok := stream.Read().Twin(); ok {
		long.Next = stream.At(twin)
	}
	long.Total = (long.message.size() + pieceSize - 1) / pieceSize
	return long, wire.PointerTo(long.Total, stream.Read())
}

func (g *Group) pieceSizeFor(line Line) int {
	switch {
	case g.longMessageOf(line).size() <= largeMessage || g.costsAirtime():
		return wire.PieceSize
	case g.allReadTwins():
		return twinnedPieceSize
	}
	return largePieceSize
}

func (g *Group) writeLong(now time.Time, line Line) {
	long, pointer := g.planLong(line, g.pieceSizeFor(line))
	g.Long = append(g.Long, long)
	g.commit(now, pointer, []int64{line.ID})
}

func (g *Group) longAt(position int64) *longWrite {
	if i := slices.IndexFunc(g.Long, func(long *longWrite) bool { return long.Position == position }); i >= 0 {
		return g.Long[i]
	}
	return nil
}

// stepLong signs the next pieces, and tells each long line how far it has come.
func (g *Group) stepLong(now time.Time) {
	signing := false
	for _, long := range slices.Clone(g.Long) {
		if long.Signed < long.Total {
			if n := g.piecesNeeded(now, long); !signing && n > 0 {
				g.signPieces(now, long, n)
				g.all.yield(now)
			}
			signing = true
			continue
		}
		pointer, ok := g.all.Store.Box(g.ID, g.me().Key, g.Start+uint64(long.Position))
		switch {
		case !ok && long.Held < long.Total: // its boxes have gone, and no reader is known to have fetched them
			g.all.Store.SetLineState(long.Line, Sent, "")
			g.endLong(long)
		case long.Held >= long.Total && (!ok || pointer.Confirmed):
			g.all.Store.SetLineState(long.Line, Stored, "")
			g.endLong(long)
		case pointer.Left && !long.Told && !g.broadcasting(long):
			g.all.Store.SetLineState(long.Line, Sent, "")
			long.Told, g.dirty = true, true
		}
	}
}

func (g *Group) broadcasting(long *longWrite) bool {
	return slices.ContainsFunc(long.broadcasts, func(w carrier.Writing) bool { return w != nil && !w.Progress().Left })
}

func (g *Group) endLong(long *longWrite) {
	for i := range long.broadcasts {
		stopWriting(&long.broadcasts[i], false)
	}
	g.Long = slices.DeleteFunc(g.Long, func(other *longWrite) bool { return other == long })
	g.dirty = true
}

func (g *Group) signPieces(now time.Time, long *longWrite, n int) {
	if long.message == nil {
		line, ok := g.all.Store.Line(long.Line)
		if !ok {
			g.abortPieces(now, long)
			return
		}
		long.message = g.longMessageOf(line)
	}
	// The pointer must be on the air before its pieces.
	g.stepSending(now)
	for piece := range slices.Chunk(long.message.next(long.Signed*long.PieceSize, n*long.PieceSize), long.PieceSize) {
		mark := byte(wire.Chunk)
		if long.Signed == long.Total-1 {
			mark = wire.Final
		}
		box := g.signPiece(now, long, slices.Concat([]byte{mark}, piece))
		if long.Total <= unaskedPieces && g.direct() {
			g.broadcastPiece(now, long, box)
		}
	}
	if long.Signed == long.Total {
		long.message = nil
	}
}

func (g *Group) signPiece(now time.Time, long *longWrite, data []byte) Kept {
	sealed := long.Next.Seal(data)
	box := kept(pigeonhole.Opened{At: long.Next.Read(), Data: data, Signature: sealed.Signature}, InPieces, now)
	if g.all.Carrier.Ways().Free() {
		long.stockUp(now, box.At.Counter(), sealed)
	}
	box.Own, box.Position, box.Due, box.Tag = true, long.Position, true, new(carrier.Tag(sealed.ID[:]))
	box.ID = g.all.Store.PutBox(g.ID, box)
	long.Next, long.Signed = long.Next.Advance(1), long.Signed+1
	g.depositsIdle, g.dirty = false, true
	return box
}

// broadcastPiece sends a piece of a message that is short enough for every reader to want it.
func (g *Group) broadcastPiece(now time.Time, long *longWrite, box Kept) {
	i := len(long.broadcasts)
	long.broadcasts = append(long.broadcasts, g.all.Carrier.Write(now, carrier.Write{
		Box: box.Opened(), Way: carrier.Broadcast, Reach: g.reach, Quiet: !g.awaited(long.Position), Urgent: true,
		Left: func(time.Time) { g.all.alarm.Soon() },
		Done: func(_ time.Time, outcome carrier.Outcome) {
			long.broadcasts[i] = nil
			if outcome.Held {
				g.confirmPiece(box)
			}
			g.all.alarm.Soon()
		},
	}))
}

// confirmPiece notes that another node holds a piece of ours.
func (g *Group) confirmPiece(box Kept) {
	first := g.all.Store.Confirm(g.ID, box.At)
	if long := g.longAt(box.Position); long != nil && first {
		long.Held++
		g.changed()
	}
}

// dropLong gives up the pieces that a pointer of ours leads to, and reports whether it is one.
func (g *Group) dropLong(now time.Time, pointer Kept) bool {
	long := g.longAt(pointer.Position)
	if long == nil {
		return false
	}
	g.abortPieces(now, long)
	if g.Aborts == nil {
		g.Aborts = map[int64]uint64{}
	}
	g.Aborts[long.Line]++
	// An ack of the pointer no longer says that the line was read.
	pointer.Lines = nil
	g.all.Store.PutBox(g.ID, pointer)
	return true
}

// abortPieces empties the first pieces that nobody is known to hold. An empty one tells a reader to give the
// message up. The replica may have taken all that were on their way, so one more than those is emptied.
func (g *Group) abortPieces(now time.Time, long *longWrite) {
	long.stop()
	g.stopDeposits()
	g.endLong(long)
	first := long.Next.Read().Counter() - uint64(long.Signed)
	var places []pigeonhole.ReadCap
	for n := range uint64(long.Signed) {
		box, ok := g.all.Store.Box(g.ID, long.Next.Read().Key(), first+n)
		if ok && !box.Confirmed {
			places = append(places, box.At)
		}
		if ok && len(places) > 0 && box.Due {
			g.all.Store.SetMarks(box.ID, Marks{})
		}
	}
	places = append(places, long.Next.Read())
	onTheirWay := 1
	if g.all.Carrier.Ways().Free() {
		onTheirWay = pieceWindow
	}
	for _, at := range places[:min(len(places), onTheirWay+1)] {
		long.Next = long.Next.At(at)
		g.signPiece(now, long, nil)
	}
}
