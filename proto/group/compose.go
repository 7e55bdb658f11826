package group

import (
	"path"
	"slices"
	"strings"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
)

const maxPacked = 64

// composeNext decides what takes our next box, if anything.
func (g *Group) composeNext(now time.Time) {
	in := g.answering()
	if in != nil && in.Stage >= sealing {
		// The newcomer has been told that our next box is their Introduction.
		if in.Stage == introducing && !in.Introduced {
			number := &wire.Numbers{First: uint8(len(g.me().Roster))}
			g.compose(&wire.Message{Type: wire.TypeIntroduction, Person: in.person(), Numbers: number}, nil, true)
		}
		return
	}
	var outbox []Line
	if !g.idle {
		outbox = g.all.Store.Outbox(g.ID, 1)
		g.idle = len(outbox) == 0
	}
	numbers := g.owedNumbers()
	owed, urgent := numbers != nil || g.OweIntroducedAt != nil, len(outbox) > 0 || in != nil
	switch {
	case owed && urgent, !urgent && g.receiptDue(now):
		g.compose(&wire.Message{Type: wire.TypeControl, Numbers: numbers, IntroducedAt: g.OweIntroducedAt, Acks: g.owedAcks(numbers)}, nil, urgent)
	case len(outbox) > 0:
		msg, lines := g.content(outbox[0])
		g.compose(msg, lines, true)
	case in != nil:
		g.seal(in)
	}
}

func messageOf(line Line) *wire.Message {
	if line.File != nil {
		return &wire.Message{Type: wire.TypeFile, File: &wire.File{Data: line.File.Data, Kind: fileKind(line.File.Name), Name: line.File.Name}}
	}
	return &wire.Message{Type: wire.TypeText, Texts: []string{line.Text}}
}

func fileKind(name string) string {
	switch ext := strings.ToLower(strings.TrimPrefix(path.Ext(name), ".")); ext {
	case "png", "jpeg", "gif", "webp", "bmp":
		return "image/" + ext
	case "jpg":
		return "image/jpeg"
	case "opus":
		return "audio/opus"
	}
	return "arbitrary"
}

func fits(msg *wire.Message) bool { return len(msg.Bytes()) <= wire.PieceSize }

// content makes a message of the first queued line, with the texts behind it
// if they may be packed, and with as many acks as the box has room for.
func (g *Group) content(first Line) (*wire.Message, []int64) {
	msg, lines := messageOf(first), []int64{first.ID}
	if !fits(msg) {
		msg.Acks = g.owedAcks(nil)
		return msg, lines
	}
	if first.File == nil && g.mayPack() {
		for _, line := range g.all.Store.Outbox(g.ID, maxPacked)[1:] {
			packed := &wire.Message{Type: wire.TypePacked, Texts: slices.Concat(msg.Texts, []string{line.Text})}
			if line.File != nil || !fits(packed) {
				break
			}
			msg, lines = packed, append(lines, line.ID)
		}
	}
	for msg.Acks = g.owedAcks(nil); !fits(msg); {
		msg.Acks = msg.Acks[1:]
	}
	return msg, lines
}

func (g *Group) mayPack() bool {
	others := g.others()
	return g.all.Pack == Always ||
		g.all.Pack == Auto && len(others) > 0 && !slices.ContainsFunc(others, func(m *member) bool { return !m.Writes5 })
}

func (g *Group) compose(msg *wire.Message, lines []int64, urgent bool) {
	msg.Membership = g.membership()
	message := msg.Bytes()
	g.Writing = &writing{Data: wire.Piece(message, 0), Lines: lines, Urgent: urgent}
	if pieces := wire.Pieces(len(message)); pieces > 1 {
		stream := pigeonhole.NewWriteCap(g.all.Rand)
		g.Writing.Data, g.Writing.Long = wire.PointerTo(pieces, stream.Read()), &longWrite{Next: stream, Total: pieces}
		g.all.Store.AddPiece(g.ID, ownPieces, message)
	}
	g.changed()
}
