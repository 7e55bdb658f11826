package group

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
	"roost/proto/pigeonhole/direct"
)

// follow keeps a read on a member's stream and on its holes. Our own is read too, in case another copy writes it.
func (g *Group) follow(now time.Time, m *member) {
	switch {
	case m.ended():
		m.stopStream()
	case m.Moving != nil:
		g.awaitSalt(now, m)
	case m.reading == nil:
		m.reading = g.readStream(now, m, m.Next)
		for _, at := range m.Rivals {
			m.rivalReadings = append(m.rivalReadings, g.readStream(now, m, at))
		}
		if m.known >= m.Next.Counter() {
			m.reading.Expect(now, m.known, true)
		} else if m.inquire {
			m.reading.Inquire(now)
		}
		m.inquire = false
	}
	g.stepPast(now, m)
	g.stepHoles(now, m)
}

// ended reports whether a member's stream has no more for us.
func (m *member) ended() bool { return m.Left || m.Removed && m.known < m.Next.Counter() }

// readOf begins the description of a read of something that a member wrote.
func (g *Group) readOf(m *member, at pigeonhole.ReadCap) carrier.Read {
	return carrier.Read{
		At: at, Own: m == g.me(), Reach: g.reach, Expand: g.expand(m),
		Far: func(now time.Time) bool {
			graced := !m.stock() && !m.Where.Heard && m.Where.ReplicaAt == 0 && since(now, m.Where.MetAt) < strangerGrace
			// The grace saves airtime. Where there is none to save, it would only put off asking a bridge.
			return m != g.me() && g.far(now, m) && (!graced || g.all.Carrier.Ways().Free())
		},
		Turn: func(tag carrier.Tag) int { return g.turn(m, tag) },
	}
}

func (g *Group) readStream(now time.Time, m *member, at pigeonhole.ReadCap) (reading carrier.Reading) {
	read := g.readOf(m, at)
	read.Expected = at.Counter() == m.Start
	read.Overtaken = func(time.Time) { g.all.alarm.Soon() }
	read.Got = func(now time.Time, box carrier.Box) {
		m.choose(reading)
		m.behindSince, g.activeAt = time.Time{}, now
		if m == g.me() {
			g.gotOwn(now, box)
		} else {
			g.gotBox(now, m, box)
		}
	}
	reading = g.all.Carrier.Read(now, read)
	return reading
}

// choose keeps the one of a member's rival streams that has spoken.
func (m *member) choose(reading carrier.Reading) {
	for _, other := range append(m.rivalReadings, m.reading) {
		if other != reading {
			other.Stop()
		}
	}
	m.reading, m.rivalReadings, m.Rivals = reading, nil, nil
}

func (m *member) stopStream() {
	stopReading(&m.reading)
	for _, r := range m.rivalReadings {
		r.Stop()
	}
	m.rivalReadings = nil
}

func (m *member) stop() {
	m.stopStream()
	stopReading(&m.saltReading)
	for _, h := range m.Holes {
		h.stop()
	}
}

// gotBox takes the next box of another member's stream.
func (g *Group) gotBox(now time.Time, m *member, box carrier.Box) {
	m.Next, m.LastEpoch = box.At.Advance(1), g.all.epoch()
	if box.Missing {
		m.LastBox = "skipped"
		h := &hole{At: box.At}
		// Other clients delete their boxes once everyone has read them, which is no loss to show.
		if !box.Doubted || m.Extended {
			h.Line = g.all.Store.AddLine(g.ID, g.gapLine(m, box.At))
		}
		g.addHole(now, m, h)
	} else {
		m.Where.note(now, box.Direct)
		g.readBox(now, m, box, 0)
		g.wakeHoles(now, m)
	}
	g.applyAcks(now)
	if m.ended() {
		m.stopStream()
	}
	if !box.Missing && !m.Removed {
		g.noteStuck(now, m)
	}
	g.depositsIdle = false
	g.changed()
}

// readBox takes a box of a member's stream. A line that has held its place is filled or deleted.
func (g *Group) readBox(now time.Time, m *member, box carrier.Box, place int64) {
	var lines []Line
	record, data := kept(box.Opened, InStream, now), box.Data
	m.LastBox = describeBox(data, nil)
	switch {
	case box.Tombstone:
		m.LastBox = "tombstone"
	case box.Err != nil:
		m.refuse(box.At, box.Err)
	case len(data) == 0:
	case data[0] == wire.Final:
		lines = g.readMessage(now, m, &record, data[1:])
	case data[0] == wire.Pointer:
		if err := g.beginLong(now, m, box.At, data, place); err != nil {
			m.refuse(box.At, err)
		} else {
			place = 0
		}
	case data[0] == wire.Lost:
		lines = []Line{g.gapLine(m, box.At)}
	case data[0] == wire.Chunk:
		m.refuse(box.At, errors.New("it is a piece of a long message, out of place"))
		lines = []Line{noticeLine(StrayPiece, m, nil, nil)}
	}
	record.Lines = g.show(lines, place, box.Direct)
	if len(record.Lines) > 0 && box.Direct != nil && box.Direct.FromAuthor {
		g.spoke(now, m)
	}
	if !box.Tombstone && box.Err == nil {
		record.Order = max(record.Order, m.Order)
		g.keep(now, record, box.Direct)
		g.checkFollower(m, box.At.Counter()+1)
	}
}

// keep holds another member's box, to repair for others and to give the replica if that is free.
func (g *Group) keep(now time.Time, box Kept, how *direct.Arrival) {
	ways := g.all.Carrier.Ways()
	box.Due = how != nil && ways.Free()
	g.all.Store.PutBox(g.ID, box)
	g.unsorted = true
	// Neighbours who have no way to the replica hear of it from us.
	if how == nil && ways.Free() && ways.Line > 0 && len(box.Lines) > 0 && g.anyRoost() {
		g.all.Carrier.Tell(now, box.Opened(), g.reach())
	}
}

func (m *member) refuse(box pigeonhole.ReadCap, err error) {
	m.LastBox, m.Problem = "refused", fmt.Sprintf("box %d was stepped over: %v", box.Counter()-m.Start, err)
}

// show adds lines to the history, unless it has them, and returns their IDs. The first takes a place that was held.
func (g *Group) show(lines []Line, place int64, how *direct.Arrival) (ids []int64) {
	for _, line := range lines {
		if line.Identity != nil {
			if _, held := g.all.Store.LineByIdentity(g.ID, *line.Identity); held {
				continue
			}
		}
		line.How = how
		ids, place = append(ids, g.putLine(place, line)), 0
	}
	if place != 0 {
		g.all.Store.DeleteLine(place)
	}
	return ids
}

// putLine puts a line in a place that was held, or adds it if there is none or that has been deleted.
func (g *Group) putLine(place int64, line Line) (id int64) {
	if place != 0 {
		if _, held := g.all.Store.Line(place); held {
			g.all.Store.SetLine(place, line)
			return place
		}
	}
	return g.all.Store.AddLine(g.ID, line)
}

// readMessage applies a member's message and returns the lines that it shows.
// The order is the protocol's: numbers, introduction, introduced_at, acks, content.
func (g *Group) readMessage(now time.Time, m *member, box *Kept, data []byte) []Line {
	msg, err := wire.Parse(data)
	if unsupported, ok := errors.AsType[*wire.UnsupportedError](err); ok {
		m.refuse(box.At, err)
		return []Line{noticeLine(Unsupported, m, nil, map[string]string{
			"version": strconv.FormatUint(unsupported.Version, 10), "type": strconv.FormatUint(uint64(unsupported.Type), 10),
		})}
	}
	if err != nil {
		m.refuse(box.At, err)
		return nil
	}
	counter, e := box.At.Counter(), msg.Extension
	m.LastBox, m.Writes5 = describeBox(nil, msg), m.Writes5 || msg.Version == 5
	seemedStock := m.stock()
	m.Extended, m.Plain = m.Extended || e != nil, m.Plain || e == nil
	if seemedStock {
		g.retractAck(m)
	}
	if m.Extended && e == nil && msg.IsContent() && counter+1 == m.Next.Counter() {
		m.Extended = false // they have gone back to an older roost
		g.mayLackTwins(m.lacksFrom())
	}
	m.number(msg)
	if msg.Person != nil {
		g.introduced(now, m, box.At, *msg.Person)
	}
	if msg.IntroducedAt != nil && m.Parent == nil {
		m.IntroducedAt = &msg.IntroducedAt.Box
	}
	g.inherit()
	g.takeAcks(now, m, msg, counter+1 != m.Next.Counter())
	if msg.IsContent() {
		m.LastContent = max(m.LastContent, counter)
	}
	lines := g.linesOf(m, box.At, msg)
	g.place(m, box, msg, lines)
	if e != nil {
		g.checkPrevious(m, counter, e)
		g.applyExtension(now, m, box.At, e)
	}
	return lines
}

// checkPrevious has us tell an author that their box does not follow the one that we hold before it.
func (g *Group) checkPrevious(m *member, counter uint64, e *wire.Extension) {
	if differ(e.Previous, g.digest(m, counter-1)) && m.Dissent == 0 {
		m.Dissent = counter - 1
	}
}

// checkFollower is checkPrevious for a box that came before its predecessor.
func (g *Group) checkFollower(m *member, counter uint64) {
	if counter >= m.Next.Counter() {
		return
	}
	if box, ok := g.all.Store.Box(g.ID, m.Key, counter); ok {
		if msg := wholeMessage(box.Data); msg != nil && msg.Extension != nil {
			g.checkPrevious(m, counter, msg.Extension)
		}
	}
}

// applyExtension acts on what a member, or we ourselves, said besides lines.
func (g *Group) applyExtension(now time.Time, m *member, at pigeonhole.ReadCap, e *wire.Extension) {
	for _, r := range e.Reactions {
		g.all.Store.React(g.ID, r.To, m.Key, m == g.me(), r.Text, e.Order)
	}
	if e.Name != "" && e.Name != m.Name && at.Counter() > m.NamedAt {
		g.notice(Renamed, m, nil, map[string]string{"old": m.Name, "new": e.Name})
		m.Name, m.NamedAt = e.Name, at.Counter()
	}
	if len(e.Removals) > 0 {
		g.moved(now, m, at, e)
	}
	if e.Left && m != g.me() {
		m.Left = true
		g.notice(Departed, m, nil, nil)
	}
}

// linesOf returns a message's content as lines.
func (g *Group) linesOf(m *member, at pigeonhole.ReadCap, msg *wire.Message) (lines []Line) {
	line, texts := Line{Author: m.Key, State: Received, Box: at.Counter()}, msg.Texts
	if m == g.me() {
		line.Mine, line.State = true, Stored
	}
	switch {
	case !msg.IsContent():
	case msg.File != nil:
		line.File, texts = &File{msg.File.Name, len(msg.File.Data), msg.File.Data}, []string{""}
	case msg.Type == wire.TypePing:
		texts = []string{"(ping)"}
	case texts == nil:
		texts = []string{"(a poll or question that roost cannot show)"}
	}
	var stamps []Stamp
	if e := msg.Extension; e != nil {
		stamps, line.ReplyTo = slices.Concat([]Stamp{e.Stamp}, e.Further), e.ReplyTo
	}
	for i, text := range texts {
		next := line
		next.Text, next.Identity = text, new(identityOf(m.Key, "box", at.Counter(), uint64(i)))
		if i < len(stamps) {
			next = withStamp(next, stamps[i])
		}
		lines, line.ReplyTo = append(lines, next), nil
	}
	return lines
}

// describeBox says in a word what a box is, by its message if it has one.
func describeBox(data []byte, msg *wire.Message) string {
	switch {
	case msg == nil && len(data) == 0:
		return "withdrawn"
	case msg == nil && data[0] == wire.Pointer:
		return "long message"
	case msg == nil:
		return "unknown"
	}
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
