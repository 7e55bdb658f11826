package group

import (
	"path"
	"slices"
	"strings"
	"time"

	"roost/proto/group/internal/wire"
)

const (
	maxPacked = 64
	// maxOwedReactions is how many reactions may wait to be sent.
	maxOwedReactions = 256
)

// owed is what we have to tell the group besides lines. It is stored.
type owed struct {
	IntroducedAt  *wire.IntroducedAt
	Hello         bool // someone has yet to see that we write roost's extension
	Name          string
	Reactions     []wire.Reaction
	Fetched       []wire.Fetched
	Removals      []wire.Removal
	Introductions []wire.Person // that some members may have missed
}

// hasNews reports whether something is owed that is worth a box of its own.
func (o *owed) hasNews() bool { return o.Name != "" || len(o.Reactions) > 0 || len(o.Fetched) > 0 }

// composeNext seals our next boxes, as far as there is something to say and room to send it.
func (g *Group) composeNext(now time.Time) {
	for g.hasRoom() && g.composeOne(now) {
	}
}

// composeOne reports whether it has sealed a box.
func (g *Group) composeOne(now time.Time) bool {
	in := g.answering()
	if in != nil && in.Stage >= sealing {
		// The newcomer has been told that our next box is their Introduction.
		if in.Stage == introducing {
			g.introduce(now, *in.person())
		}
		return in.Stage == introducing
	}
	var outbox []Line
	if !g.outboxEmpty {
		outbox = g.all.Store.Outbox(g.ID, 1)
		g.outboxEmpty = len(outbox) == 0
	}
	numbers, wanted := g.owedNumbers(), len(outbox) > 0 || in != nil
	// Where a box is one short frame, the rosters are settled at once, so that no line waits for that.
	prompt := g.all.Carrier.Ways().Neighbours && g.anyRoost()
	switch {
	case len(g.Owed.Removals) > 0:
		g.moveOn(now)
	case len(g.Owed.Introductions) > 0:
		person := g.Owed.Introductions[0]
		g.Owed.Introductions = g.Owed.Introductions[1:]
		g.introduce(now, person)
	case g.Owed.IntroducedAt != nil && (wanted || g.receiptDue(now)):
		g.write(now, &wire.Message{Type: wire.TypeControl, Numbers: numbers, IntroducedAt: g.Owed.IntroducedAt}, nil)
	case numbers != nil && (wanted || prompt), g.Owed.Hello && prompt, g.Owed.hasNews():
		g.write(now, g.control(numbers), nil)
	case len(outbox) > 0 && in == nil && g.savesUp(now):
		return false
	case len(outbox) > 0:
		g.writeLine(now, outbox[0])
	case in != nil:
		g.seal(in)
		return false
	case g.allLeft() && g.receiptDue(now):
		g.write(now, g.control(numbers), nil)
	default:
		return false
	}
	return true
}

func (g *Group) introduce(now time.Time, person wire.Person) {
	msg := &wire.Message{Type: wire.TypeIntroduction, Person: &person, Extension: g.extension()}
	index, numbered := indexOf(g.me().Roster, person.Cap.Key())
	if !numbered {
		index = uint8(g.nextNumber())
	}
	msg.Numbers = &wire.Numbers{First: index}
	if !fits(msg) { // a name of 30 long letters leaves no room
		msg.Extension = nil
	}
	g.write(now, msg, nil)
}

// extension begins that of a box with no line of its own.
func (g *Group) extension() *wire.Extension {
	return &wire.Extension{Previous: g.digest(g.me(), g.Own.Read().Counter()-1), Stamp: Stamp{Order: g.Clock}}
}

// control makes a message of as much of what is owed as a box holds.
func (g *Group) control(numbers *wire.Numbers) *wire.Message {
	msg := &wire.Message{Type: wire.TypeControl, Numbers: numbers, Extension: g.extension()}
	for numbers != nil && !fits(msg) {
		numbers.Prefixes = numbers.Prefixes[:len(numbers.Prefixes)-1]
	}
	e := msg.Extension
	e.Name = g.Owed.Name
	if !fits(msg) {
		e.Name = ""
	}
	for _, reaction := range g.Owed.Reactions {
		e.Reactions = append(e.Reactions, reaction)
		if !fits(msg) {
			e.Reactions = e.Reactions[:len(e.Reactions)-1]
			break
		}
	}
	g.Owed.Reactions = g.Owed.Reactions[len(e.Reactions):]
	e.Fetched = g.Owed.Fetched
	for len(e.Fetched) > 0 && !fits(msg) {
		e.Fetched = e.Fetched[:len(e.Fetched)-1]
	}
	g.Owed.Fetched = g.Owed.Fetched[len(e.Fetched):]
	g.addAcks(msg)
	return msg
}

// writeLine seals the first queued line, with the texts behind it if they may be packed.
func (g *Group) writeLine(now time.Time, first Line) {
	first = g.stamped(first)
	g.savingSince = time.Time{}
	if first.File != nil && first.File.Size > wire.PieceSize || !fits(g.messageOf(first)) {
		g.writeLong(now, first)
		return
	}
	msg, lines := g.messageOf(first), []int64{first.ID}
	msg.Extension.Previous = g.extension().Previous
	if first.File == nil && g.mayPack() {
		for _, line := range g.all.Store.Outbox(g.ID, maxPacked)[1:] {
			packed, extension := *msg, *msg.Extension
			if line.File != nil || line.ReplyTo != nil || line.Identity == nil || line.Order <= first.Order {
				break
			}
			extension.Further = slices.Concat(extension.Further, []Stamp{stampOf(line)})
			packed.Type, packed.Texts, packed.Extension = wire.TypePacked, slices.Concat(msg.Texts, []string{line.Text}), &extension
			if !fits(&packed) {
				break
			}
			msg, lines = &packed, append(lines, line.ID)
		}
	}
	g.addAcks(msg)
	g.write(now, msg, lines)
}

// messageOf makes a line's message. A file that cannot fit one box is left without its contents.
func (g *Group) messageOf(line Line) *wire.Message {
	msg := &wire.Message{Type: wire.TypeText, Texts: []string{line.Text}}
	if file := line.File; file != nil {
		msg = &wire.Message{Type: wire.TypeFile, File: &wire.File{Kind: fileKind(file.Name), Name: file.Name}}
		if file.Size <= wire.PieceSize {
			msg.File.Data = g.all.Store.FilePart(line.ID, 0, file.Size)
		}
	}
	msg.Extension = &wire.Extension{Stamp: stampOf(line), ReplyTo: line.ReplyTo}
	return msg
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

func (g *Group) mayPack() bool {
	others := g.others()
	unable := slices.ContainsFunc(others, func(m *member) bool { return !m.Writes5 && !m.Extended })
	return g.all.Pack == Always || g.all.Pack == Auto && len(others) > 0 && !unable
}

// write puts a message that fits one box into our next.
func (g *Group) write(now time.Time, msg *wire.Message, lines []int64) {
	// The hash may be left empty, which saves a direct frame 32 bytes. Other clients get it all the same.
	if !g.all.Carrier.Ways().Direct || slices.ContainsFunc(g.others(), func(m *member) bool { return !m.Extended }) {
		msg.Membership = g.membership()
	}
	g.commit(now, wire.Piece(msg.Bytes(), 0), lines)
}

// commit signs our next box and keeps it. It is stored before it is sent, so
// an index is never spent twice, whenever the power goes.
func (g *Group) commit(now time.Time, data []byte, lines []int64) Kept {
	box := kept(g.Own.Sign(data), InStream, now)
	box.Lines, box.Due = lines, true
	if len(lines) > 0 {
		g.spoke(now, g.me())
	}
	for _, line := range lines {
		g.all.Store.SetLineState(line, Sealed, "")
	}
	box = g.advance(now, box)
	g.flight = append(g.flight, newSending(box))
	return box
}

// advance takes a box as the next of our stream, whether we or another copy of this node wrote it.
func (g *Group) advance(now time.Time, box Kept) Kept {
	me, msg := g.me(), wholeMessage(box.Data)
	box.Own, box.Position = true, g.position()
	g.LastEpoch = g.all.epoch()
	g.noteSent(box)
	g.Own = g.Own.Advance(1)
	me.Next, me.LastBox = g.Own.Read(), describeBox(box.Data, msg)
	if me.reading != nil {
		me.reading.MoveTo(me.Next)
	}
	for _, id := range box.Lines {
		g.LastLine = box.Position
		g.all.Store.SetLineBox(id, box.At.Counter())
		if line, ok := g.all.Store.Line(id); ok {
			me.Order = max(me.Order, line.Order)
		}
	}
	if msg != nil {
		g.wrote(now, box, msg)
	}
	box.Order = me.Order
	box.ID = g.all.Store.PutBox(g.ID, box)
	g.depositsIdle = false
	g.doubtSoon(now)
	g.changed()
	return box
}

// wrote applies a message of our own.
func (g *Group) wrote(now time.Time, box Kept, msg *wire.Message) {
	me := g.me()
	me.number(msg)
	if msg.Person != nil {
		g.introduced(now, me, box.At, *msg.Person)
		for _, in := range g.Inductions {
			in.Introduced = in.Introduced || in.Stage == introducing && in.Request.Cap.Key() == msg.Person.Cap.Key()
		}
	}
	if msg.IntroducedAt != nil {
		g.Owed.IntroducedAt = nil
	}
	g.sentAcks(msg)
	if e := msg.Extension; e != nil {
		g.Owed.Hello = false
		if e.Name == g.Owed.Name {
			g.Owed.Name = ""
		}
		g.applyExtension(now, me, box.At, e)
	}
}

// wholeMessage returns the message in a box that holds all of one, or nil.
func wholeMessage(data []byte) *wire.Message {
	if len(data) == 0 || data[0] != wire.Final {
		return nil
	}
	msg, _ := wire.Parse(data[1:])
	return msg
}
