package group

import (
	"cmp"
	"slices"
	"time"

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
	"roost/proto/pigeonhole/direct"
)

// Member describes someone in a group, and their stream as we see it.
type Member struct {
	Key     pigeonhole.Key
	Name    string // their own choice
	Petname string
	Me      bool

	Position  int64 // boxes written, or read
	LastBox   string
	LastEpoch int64
	Delivery  string // direct, push, poll or empty
	Pending   int    // our boxes on their way, or their holes
	Problem   string
	Behind    int  // boxes that are known to exist and that we have not come to
	Stuck     bool // some of theirs have been missing for a while
	Far       bool // they are reached only through the replica, as far as we know
	Stock     bool // their client has no direct delivery
}

// People lists ourselves and then everyone we follow.
func (g *Group) People(now time.Time) []Member {
	me := g.me()
	own := Member{Key: me.Key, Name: me.Name, Me: true, Position: g.position(), LastBox: me.LastBox, LastEpoch: g.LastEpoch}
	own.Problem = g.refusal
	for _, box := range g.Sending(now).Boxes {
		own.Pending += 1 + box.Total - box.Done
		own.Problem = cmp.Or(own.Problem, box.Problem)
	}
	people := []Member{own}
	for _, m := range g.others() {
		people = append(people, g.describe(now, m))
	}
	return people
}

// Hidden lists the members whom we no longer follow, and who can still read.
func (g *Group) Hidden() (people []Member) {
	for _, m := range g.remaining() {
		if m.Removed {
			people = append(people, Member{Key: m.Key, Name: m.Name, Petname: m.Petname})
		}
	}
	return people
}

// Unacked counts, for each member, the lines of ours that they have not acknowledged.
func (g *Group) Unacked() map[pigeonhole.Key]int {
	const opened = 64 // each box before so many is taken for one line
	from := max(g.lackedFrom(), g.LastLine+1-opened)
	if from > g.LastLine || g.Expelled {
		return nil
	}
	boxes := g.all.Store.OwnBoxes(g.ID, from, int(g.LastLine+1-from))
	counts := map[pigeonhole.Key]int{}
	for _, m := range g.others() {
		counts[m.Key] = int(max(0, from-m.lacksFrom()))
		for _, box := range boxes {
			if box.Position >= m.lacksFrom() {
				counts[m.Key] += len(box.Lines)
			}
		}
	}
	return counts
}

func (g *Group) describe(now time.Time, m *member) Member {
	p := Member{
		Key: m.Key, Name: m.Name, Petname: m.Petname, Position: int64(m.Next.Counter() - m.Start), LastBox: m.LastBox,
		LastEpoch: m.LastEpoch, Pending: len(m.Holes), Problem: m.Problem,
		Far: g.far(now, m), Stock: m.stock(),
	}
	if m.reading != nil {
		delivery, problem := m.reading.State(now)
		p.Delivery, p.Problem = delivery, cmp.Or(problem, m.Problem)
	}
	if counter, behind := m.furthest(); behind {
		p.Behind = int(counter - m.Next.Counter() + 1)
		p.Stuck = !m.behindSince.IsZero() && now.Sub(m.behindSince) > max(time.Minute, g.patience(false))
	}
	return p
}

// Everyone lists all who are or have been members, ourselves first, to name the authors of old lines.
func (g *Group) Everyone() (people []Member) {
	for _, m := range g.Members {
		people = append(people, Member{Key: m.Key, Name: m.Name, Petname: m.Petname, Me: m == g.me()})
	}
	return people
}

// Hold is a reason, other than their turn, why queued lines wait.
type Hold uint8

// The reasons.
const (
	NotHeld       Hold = iota
	NotLetIn           // we are still joining
	ShutOut            // we have been removed
	Recovering         // we are reading back what another copy of this node wrote
	Introducing        // our next box is promised to a newcomer
	NoneConfirmed      // as many boxes as may be are out with no word from anyone
	SavingUp           // for more lines, which will share their box
)

// Sending is what our stream is busy with.
type Sending struct {
	Boxes     []Outbound // that nobody is known to hold, in order
	Alone     bool       // there is no other member
	Hold      Hold
	HeldUntil time.Time // with SavingUp
	Refusal   string    // why the replica would not take the last box
	Direct    bool      // boxes go straight to neighbours
	OnRadio   bool      // and over a radio of ours
	Far       bool      // boxes go to the replica for a member who is not heard directly
	Packs     bool      // texts that wait share a box
	// Patience is how long a reader may take to confirm a box.
	Patience time.Duration
	Owes     bool // a control box must go ahead of the next line
}

// Outbound is a box of ours on its way.
type Outbound struct {
	carrier.Progress
	Lines       []int64
	Done, Total int // pieces of a long message
	Unsent      int // boxes, it and those pieces, that are yet to be transmitted
}

// Sending tells what our stream is busy with.
func (g *Group) Sending(now time.Time) Sending {
	ways := g.all.Carrier.Ways()
	s := Sending{Refusal: g.refusal, Direct: g.direct(), Far: g.anyFar(now), Packs: g.mayPack()}
	s.OnRadio = s.Direct && ways.Line > 0 && g.reach().OurRadio
	s.Patience, s.Alone = g.patience(false), len(g.others()) == 0
	s.Owes = g.owedNumbers() != nil || g.Owed.IntroducedAt != nil
	for _, box := range g.flight {
		if box.Confirmed || !box.urgent || g.longAt(box.Position) != nil && box.Left {
			continue
		}
		out := Outbound{Progress: g.depositProgress(box.ID), Lines: box.Lines}
		if box.broadcast != nil {
			out.Progress = box.broadcast.Progress()
		}
		out.Left = out.Left || box.Left
		if !out.Left {
			out.Unsent = 1
		}
		s.Boxes = append(s.Boxes, out)
	}
	for _, long := range g.Long {
		s.Boxes = append(s.Boxes, g.describeLong(long))
	}
	switch in := g.answering(); {
	case !g.IsMember():
		s.Hold = NotLetIn
	case g.Expelled:
		s.Hold = ShutOut
	case g.Restored.Recovering:
		s.Hold = Recovering
	case in != nil && in.Stage >= sealing:
		s.Hold = Introducing
	case s.Direct && !g.hasRoom() && g.allLeft():
		s.Hold = NoneConfirmed
	case g.hasRoom() && g.savingEnds().After(now):
		s.Hold, s.HeldUntil = SavingUp, g.savingEnds()
	}
	return s
}

func (g *Group) describeLong(long *longWrite) Outbound {
	out := Outbound{Lines: []int64{long.Line}, Done: long.Held, Total: long.Total}
	for _, d := range g.deposits {
		if d.box.Position == long.Position && d.writing != nil {
			out.Progress = d.writing.Progress()
		}
	}
	for _, w := range slices.Backward(long.broadcasts) {
		if w != nil && !w.Progress().Left {
			out.Progress = w.Progress()
			out.Unsent++
		}
	}
	if !g.direct() {
		out.Unsent = long.Total - long.Held
	}
	return out
}

// TextPerBox is how many bytes of text fit one box.
const TextPerBox = wire.PieceSize - textFields

// What a message adds to its text, or to its file's contents and name, and what its compact form adds.
const (
	textFields    = 51
	fileFields    = 64
	compactFields = 10
	compactAck    = 3
)

// Boxes tells about how many boxes a text or file of some size takes.
func Boxes(size int, file bool) int {
	pieces := wire.Pieces(size + textFields)
	if file {
		pieces = wire.Pieces(size + fileFields)
	}
	if pieces > 1 {
		return pieces + 1 // and the pointer to them
	}
	return 1
}

// Frames lists the packets in which direct delivery would carry a text or file of some size, each box's apart.
func (g *Group) Frames(size int, file bool) (boxes [][]int) {
	count := Boxes(size, file)
	switch {
	case count > 1:
		boxes = [][]int{direct.Sizes(len(wire.PointerTo(0, g.Own.Read())))}
		return append(boxes, slices.Repeat([][]int{direct.Sizes(pigeonhole.MeshSize)}, count-1)...)
	case file:
		return [][]int{direct.Sizes(size + fileFields - len(wire.Message{}.Membership))}
	}
	for _, m := range g.others() {
		if _, owed := g.owedAck(m); owed {
			size += compactAck
		}
	}
	return [][]int{direct.Sizes(size + compactFields)}
}

// RequestFrames lists the packets in which direct delivery carries a request to join.
func RequestFrames(name string) []int { return direct.Sizes(voucher.PayloadSize(name)) }

// OwnName is what the group knows us as.
func (g *Group) OwnName() string { return g.me().Name }

// Fetch is how far a long message has come.
type Fetch struct {
	Done, Total int
	Size        int  // about
	Offered     bool // it waits for the user, because of its airtime
}

// Fetch tells how far the long message of a line has come.
func (g *Group) Fetch(line int64) Fetch {
	_, h := g.holeOf(line)
	if h == nil || h.Long == nil {
		return Fetch{}
	}
	long := h.Long
	f := Fetch{Done: long.Done, Total: max(long.Total, long.Done+1), Offered: h.reading == nil && !g.wants(long)}
	f.Size = f.Total * wire.PieceSize
	if long.Done > 0 {
		f.Size = f.Total * (long.Size / long.Done)
	}
	return f
}

// Progress is how far a voucher has come, on either side.
type Progress struct {
	Voucher  Voucher
	Newcomer bool // it is our own
	Who      string
	Steps    []string
	Step     int // how many are done
	Failure  string
	Doubted  bool              // the replica calls the box that we wait for deleted, and cannot prove that
	Added    time.Time         // by the steady clock, if we answer it
	Write    *carrier.Progress // the box on its way, if any
}

// Vouchers lists our own voucher, if we joined by one, and those that we answer.
func (g *Group) Vouchers() (list []Progress) {
	if j := g.Joining; j != nil {
		p := Progress{Voucher: j.Voucher, Newcomer: true, Who: g.me().Name, Failure: j.Failure, Write: j.request.progress(),
			Steps: []string{"make the voucher", "offer the request", "wait for a member to answer", "open the answer"}}
		p.Doubted = j.doubted
		p.Step = 1 + slices.Index([]bool{!j.Published && !j.Done, !j.Whole && !j.Done, !j.Done, true}, true)
		list = append(list, p)
	}
	for _, in := range g.Inductions {
		p := Progress{Voucher: in.Voucher, Failure: in.Failure, Step: int(in.Stage), Write: in.piece.progress(),
			Steps: []string{"fetch the newcomer's request", "send what is queued", "seal the answer", "send the answer", "introduce them to the group"}}
		p.Added, p.Doubted = time.Unix(in.Started, 0), in.Doubted && in.Stage == fetching
		if in.Request != nil {
			p.Who = in.Request.Name
		}
		if in.Stage == introducing && in.Written == 0 { // we went on without word of the answer
			p.Step = int(claiming)
		}
		if in.Failure != "" {
			p.Step = in.FailedAt
		}
		list = append(list, p)
	}
	return list
}
