package group

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

const (
	maxOpenInductions = 16
	keptInductions    = 16 // that have ended, so that a voucher used twice is recognised
	inductionPatience = 2 * pigeonhole.EpochLength
)

// stage is how far an induction has come. The numbers are stored.
type stage uint8

const (
	fetching    stage = iota // the request, from box 0
	flushing                 // what is queued goes out first
	sealing                  // from here our next box is promised to the Introduction
	claiming                 // box 1 of the answer decides between two members who both answer
	introducing              // the Introduction and the rest of the answer
	ended
)

// induction is our answer to one voucher. Exported fields are stored.
type induction struct {
	Voucher    Voucher
	Stage      stage
	Started    int64   // by the steady clock, in seconds
	After      int64   // our lines after this one are written for the newcomer too
	From       *sentAt // where the first of them went
	Request    *voucher.Request
	Direct     bool // the newcomer is a neighbour
	Doubted    bool // a replica has called the request deleted
	Salt       []byte
	Answer     []byte // kept, because sealing twice gives different bytes
	Written    int    // pieces of it
	Introduced bool
	Failure    string
	FailedAt   int

	reading carrier.Reading
	rivalAt time.Time // when we saw another answer
	piece   *parcel
	working bool
}

// sentAt is a place in our stream.
type sentAt struct {
	Position int64
	At       pigeonhole.ReadCap
	Epoch    int64
}

// Add starts answering a voucher. Adding the same one again changes nothing,
// unless it had been given up before an answer was made.
func (g *Group) Add(now time.Time, v Voucher) error {
	open := 0
	for _, other := range g.all.groups {
		if other.Joining != nil && other.Joining.Voucher == v {
			return errors.New("that is your own voucher; give it to a member of the group, who adds you")
		}
		for _, in := range other.Inductions {
			switch {
			case in.Voucher == v && in.Failure == "" && other == g:
				return nil
			case in.Voucher == v && in.Failure == "":
				return fmt.Errorf("that voucher was used for %s; ask for a new one", other.Name)
			case in.Stage != ended && other == g:
				open++
			}
		}
	}
	if open >= maxOpenInductions {
		return fmt.Errorf("%d vouchers are already waiting in this group; withdraw one first", open)
	}
	g.Inductions = slices.DeleteFunc(g.Inductions, func(in *induction) bool { return in.Voucher == v })
	if len(g.Inductions)-open >= keptInductions {
		i := slices.IndexFunc(g.Inductions, func(in *induction) bool { return in.Stage == ended })
		g.Inductions = slices.Delete(g.Inductions, i, i+1)
	}
	after := g.notice(Adding, g.me(), nil, map[string]string{"voucher": v.String()[:8]})
	g.Inductions = append(g.Inductions, &induction{Voucher: v, Started: now.Unix(), After: after})
	g.changed()
	return nil
}

// StopAdding gives up a voucher whose answer has not been sent.
func (g *Group) StopAdding(v Voucher) error {
	i := slices.IndexFunc(g.Inductions, func(in *induction) bool { return in.Voucher == v && in.Stage != ended })
	switch {
	case i < 0:
		return errors.New("that voucher is not being answered in this group")
	case g.Inductions[i].Stage >= claiming:
		return errors.New("the answer may already have left, so it cannot be taken back")
	}
	g.endInduction(g.Inductions[i], "you withdrew it")
	return nil
}

func (in *induction) stop() {
	stopReading(&in.reading)
	in.piece.stop(true)
	in.piece = nil
}

func (g *Group) endInduction(in *induction, failure string) {
	in.stop()
	in.FailedAt = int(in.Stage)
	in.Stage, in.Failure, in.Salt, in.Answer = ended, failure, nil, nil
	if failure != "" {
		g.noteNotAnswered(in, failure)
	}
	g.changed()
}

// noteSent lets those who are being added begin at the first message that was written for them.
func (g *Group) noteSent(box Kept) {
	for _, in := range g.Inductions {
		if in.Stage < sealing && in.From == nil && len(box.Lines) > 0 && box.Lines[0] > in.After {
			in.From = &sentAt{box.Position, box.At, g.all.epoch()}
		}
	}
}

// inducted notes that we have introduced a member, and returns what the notice of it needs.
func (g *Group) inducted(m *member) map[string]string {
	m.Since = g.position() - 1 // the Introduction is theirs to read too
	for _, in := range g.Inductions {
		if in.Stage == ended || in.Request == nil || in.Request.Cap.Key() != m.Key || in.Salt == nil {
			continue
		}
		if in.From != nil {
			m.Since = in.From.Position
		}
		return map[string]string{"check": check(in.Salt)}
	}
	return nil
}

// answering returns the induction whose turn it is at our stream, if any.
func (g *Group) answering() (next *induction) {
	for _, in := range g.Inductions {
		if in.Stage > fetching && in.Stage < ended && !in.Introduced && (next == nil || in.Stage > next.Stage) {
			next = in
		}
	}
	return next
}

// person is the newcomer with the stream that they will really write.
func (in *induction) person() *wire.Person {
	return &wire.Person{Name: in.Request.Name, Cap: in.Request.Cap.Mutate(in.Salt)}
}

func (g *Group) stepInduction(now time.Time, in *induction) {
	switch in.Stage {
	case fetching:
		if g.all.alarm.Due(time.Unix(in.Started, 0).Add(inductionPatience)) {
			g.endInduction(in, "its request never came; it was mistyped or withdrawn")
		} else if in.reading == nil {
			g.fetchRequest(now, in)
		}
	case sealing:
		if !in.working { // a restart lost the work, and nothing of it had left
			in.Stage = flushing
		}
	case claiming, introducing:
		g.stepAnswer(now, in)
	}
}

func (g *Group) fetchRequest(now time.Time, in *induction) {
	// A neighbour answers within seconds, so the replica is worth airtime only after that.
	askedAt := now
	read := readVoucher(voucher.Stream(in.Voucher).Read(), func(now time.Time) bool {
		return now.Sub(askedAt) >= g.all.Carrier.Patience(anywhere(), false)/2
	})
	read.Limit = 1
	read.Got = func(now time.Time, box carrier.Box) { g.gotRequest(now, in, box) }
	read.Doubted = func() { g.doubtRequest(in) }
	in.reading = g.all.Carrier.Read(now, read)
	in.reading.Expect(now, read.At.Counter(), false)
}

// doubtRequest tells the user once that the voucher seems to be withdrawn. The request may still come another way.
func (g *Group) doubtRequest(in *induction) {
	if !in.Doubted {
		in.Doubted = true
		g.noteNotAnswered(in, "the replica says that the newcomer withdrew it; if they did not, it is answered once they are in reach")
		g.changed()
	}
}

func (g *Group) noteNotAnswered(in *induction, reason string) {
	g.notice(NotAnswered, g.me(), nil, map[string]string{"voucher": in.Voucher.String()[:8], "reason": reason})
}

func (g *Group) gotRequest(now time.Time, in *induction, box carrier.Box) {
	request, err := voucher.Parse(in.Voucher, box.Data)
	switch {
	case box.Tombstone:
		g.endInduction(in, "the newcomer withdrew it")
	case err != nil:
		g.endInduction(in, fmt.Sprintf("its request was refused: %v", err))
	default:
		g.all.Store.PutBox(g.ID, kept(box.Opened, Aside, now))
		in.Request, in.Direct, in.Stage, in.reading = request, box.Direct != nil, flushing, nil
		g.changed()
	}
}

// seal makes the answer. Nothing of ours is queued, owed or in flight.
func (g *Group) seal(in *induction) {
	switch {
	case g.byKey(in.Request.Cap.Key()) != nil:
		g.endInduction(in, in.Request.Name+" has already been added with it")
		return
	case len(g.Members) >= maxMembers || g.nextNumber() >= maxMembers:
		g.endInduction(in, "the group is full")
		return
	}
	in.Stage, in.working = sealing, true
	request, exchange := in.Request, g.all.Exchange
	reply := g.replyWho()
	// A box of an earlier epoch may be gone before the newcomer asks for it.
	if in.From != nil && in.From.Epoch == g.all.epoch() {
		reply.Places[reply.Introducer].Cap = in.From.At
	} else {
		in.From = nil
	}
	who, seed, salt := reply.Bytes(request.Long), g.all.random(32), g.all.random(32)
	var answer []byte
	var err error
	g.all.Offload(func() { answer, err = request.Seal(exchange, seed, who, salt) }, func(time.Time) {
		in.working = false
		switch {
		case in.Stage != sealing || g.Retired:
		case err != nil:
			g.endInduction(in, fmt.Sprintf("its request was refused: %v", err))
		case request.Long && len(answer) > pigeonhole.MixnetSize:
			g.endInduction(in, "the newcomer's client is too old to join a group this large; they should update it")
		default:
			in.Stage, in.Answer, in.Salt = claiming, answer, salt
			g.changed()
		}
	})
}
