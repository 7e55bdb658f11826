package group

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/client"
)

// follow keeps a follower on a member's stream and on its holes.
func (g *Group) follow(now time.Time, m *member) {
	if len(m.followers) == 0 {
		for _, at := range slices.Concat([]pigeonhole.ReadCap{m.Next}, m.Rivals) {
			f := &client.Follower{At: at, Expected: at.Counter() == m.Start}
			f.Got = func(now time.Time, box pigeonhole.ReadCap, content client.Content) { g.gotBox(now, m, f, box, content) }
			f.Overtaken = func(now time.Time) { m.overtaken(now, f) }
			m.followers = append(m.followers, g.all.Client.Follow(now, f))
		}
	}
	g.stepHoles(now, m)
}

func (m *member) stop() {
	for _, f := range m.followers {
		f.Stop()
	}
	m.followers = nil
	for _, h := range m.Holes {
		h.stop()
	}
}

func (g *Group) gotBox(now time.Time, m *member, from *client.Follower, box pigeonhole.ReadCap, content client.Content) {
	for _, f := range m.followers {
		if f != from {
			f.Stop()
		}
	}
	m.followers, m.Rivals, m.Next = []*client.Follower{from}, nil, from.At
	m.LastEpoch = g.all.epoch()
	if content.Missing {
		m.LastBox = "skipped"
		g.addHole(now, m, &hole{At: box, Line: g.all.Store.AddLine(g.ID, gapLine(m)), retry: true})
	} else {
		g.readBox(now, m, box, content, 0)
	}
	g.applyAcks(now)
	g.changed()
}

// readBox takes a box of a member's stream. A line that has held its place is filled or deleted.
func (g *Group) readBox(now time.Time, m *member, box pigeonhole.ReadCap, content client.Content, place int64) {
	var lines []Line
	data := content.Data
	switch {
	case content.Tombstone:
		m.LastBox = "tombstone"
	case content.Err != nil:
		m.refuse(box, content.Err)
	case len(data) > 0 && data[0] == wire.Final:
		lines = g.readMessage(m, box, data[1:])
	case len(data) > 0 && data[0] == wire.Pointer:
		if err := g.beginLong(now, m, box, data[1:], place); err != nil {
			m.refuse(box, err)
		} else {
			return
		}
	case len(data) > 0 && data[0] == wire.Chunk:
		m.refuse(box, errors.New("it is a piece of a long message, out of place"))
		lines = []Line{{State: Notice, Text: m.label() + " sent a piece of a long message without the rest"}}
	default:
		m.LastBox = "unknown"
	}
	g.show(lines, place)
}

func (m *member) refuse(box pigeonhole.ReadCap, err error) {
	m.LastBox, m.Problem = "refused", fmt.Sprintf("box %d was stepped over: %v", box.Counter()-m.Start, err)
}

// show adds lines to the history, or puts them where a line has held their place.
func (g *Group) show(lines []Line, place int64) {
	switch {
	case place == 0:
		for _, line := range lines {
			g.all.Store.AddLine(g.ID, line)
		}
	case len(lines) == 0:
		g.all.Store.DeleteLine(place)
	default:
		for _, line := range lines[1:] {
			lines[0].Text += "\n" + line.Text
		}
		g.all.Store.SetLine(place, lines[0])
	}
}

// readMessage applies a member's message and returns the lines that it shows.
// The order is the protocol's: numbers, introduction, introduced_at, acks, content.
func (g *Group) readMessage(m *member, box pigeonhole.ReadCap, data []byte) []Line {
	msg, err := wire.Parse(data)
	if err != nil {
		m.refuse(box, err)
		if errors.As(err, new(*wire.UnsupportedError)) {
			return []Line{{State: Notice, Text: fmt.Sprintf("%s sent %v", m.label(), err)}}
		}
		return nil
	}
	m.LastBox, m.Writes5 = describe(msg), m.Writes5 || msg.Version == 5
	m.number(msg)
	if msg.Person != nil {
		g.introduced(m, box, *msg.Person)
	}
	if msg.IntroducedAt != nil && m.Parent == nil {
		m.IntroducedAt = &msg.IntroducedAt.Box
	}
	g.inherit()
	// A box that fills a hole is older than the acks that we hold.
	late := box.Counter()+1 != m.Next.Counter()
	for _, ack := range msg.Acks {
		if _, held := m.Acks[ack.Member]; !held || !late {
			m.Acks[ack.Member] = ack.Counter
		}
	}
	if msg.IsContent() {
		m.LastContent = max(m.LastContent, box.Counter())
	}
	return linesOf(msg, Line{Author: m.Key, State: Received})
}

// linesOf returns a message's content as copies of a line.
func linesOf(msg *wire.Message, line Line) (lines []Line) {
	texts := msg.Texts
	switch {
	case !msg.IsContent():
	case msg.File != nil:
		line.File, texts = &File{msg.File.Name, msg.File.Data}, []string{""}
	case msg.Type == wire.TypePing:
		texts = []string{"(ping)"}
	case texts == nil:
		texts = []string{"(a poll or question that roost cannot show)"}
	}
	for _, line.Text = range texts {
		lines = append(lines, line)
	}
	return lines
}

func describe(msg *wire.Message) string {
	switch msg.Type {
	case wire.TypeText, wire.TypePacked:
		return "text"
	case wire.TypeIntroduction:
		return "introduction"
	case wire.TypeFile:
		return "file"
	case wire.TypeControl:
		return "receipt"
	}
	return "other"
}
