package group

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/blake2b"

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

const (
	// maxReply is more than the sealed answer for the largest group.
	maxReply = 512 << 10
	// objectionFor is how long after a join we listen for a member who found the voucher already answered.
	objectionFor = 2 * pigeonhole.EpochLength
	// sweepGrace is how long after an epoch begins replicas have surely swept.
	sweepGrace = 10 * time.Minute
)

// Voucher is the code that a newcomer hands to a member. Whoever holds it can answer it.
type Voucher [32]byte

// String is the form that users pass on.
func (v Voucher) String() string { return base64.StdEncoding.EncodeToString(v[:]) }

// ParseVoucher reads a voucher however it was wrapped or spaced.
func ParseVoucher(text string) (Voucher, error) {
	b, err := pigeonhole.DecodeText(text, len(Voucher{}))
	if err != nil {
		return Voucher{}, fmt.Errorf("that is not a voucher: %w; a voucher has 44 characters and ends in =, so copy it again", err)
	}
	return Voucher(b), nil
}

// objection is where a member says that they came second with a voucher.
func (v Voucher) objection() pigeonhole.WriteCap {
	return voucher.Stream(blake2b.Sum256(slices.Concat([]byte("roost objection"), v[:])))
}

// check is a number that only the two ends of one answer share, for them to compare aloud.
func check(salt []byte) string {
	hash := blake2b.Sum256(slices.Concat([]byte("roost check"), salt))
	number := binary.BigEndian.Uint64(hash[:]) % 1e8
	return fmt.Sprintf("%04d %04d", number/1e4, number%1e4)
}

// SealKeys is what opens the answer to a voucher.
type SealKeys = voucher.Keys

// KeyMaker returns a function that makes seal keys. It is slow, and safe to call on another goroutine.
func (all *Groups) KeyMaker() func() SealKeys {
	seed, exchange := all.random(32), all.Exchange
	return func() SealKeys { return voucher.NewKeys(exchange, seed) }
}

// joining is our own way into the group. Exported fields are stored.
type joining struct {
	Voucher   Voucher
	Payload   []byte
	Keys      SealKeys
	Published bool  // a member or a replica has the request
	Direct    bool  // a member has it, from us
	Epoch     int64 // in which a replica last took it
	Pieces    int   // of the answer
	Answer    []byte
	Whole     bool
	Failure   string

	Done        bool
	Live        pigeonhole.ReadCap // our stream as the group knows it
	Introduced  bool               // we have read our own Introduction
	ListenUntil int64              // by the steady clock, in seconds: for an objection

	request  *parcel
	reading  carrier.Reading
	opening  bool
	doubted  bool // the replica calls the answer deleted
	renewAt  time.Time
	renewals int
}

// Join mints a voucher for a new group.
func (all *Groups) Join(name, ownName string, keys SealKeys) *Group {
	g := all.add(name, ownName)
	g.mint(keys)
	return g
}

// Rejoin mints another voucher after one has failed, and keeps what is queued.
func (g *Group) Rejoin(ownName string, keys SealKeys) {
	g.Joining.stop()
	g.newStream(ownName)
	g.mint(keys)
}

func (g *Group) mint(keys SealKeys) {
	payload := voucher.Payload(g.Own, keys.Public, g.me().Name)
	g.Joining = &joining{Voucher: voucher.Of(payload), Payload: payload, Keys: keys}
}

func (j *joining) stop() {
	if j != nil {
		j.request.stop(true)
		stopReading(&j.reading)
		j.request = nil
	}
}

func (g *Group) failJoin(format string, args ...any) {
	g.Joining.stop()
	g.Joining.Failure, g.Joining.Keys, g.Joining.Answer = fmt.Sprintf(format, args...), SealKeys{}, nil
	g.changed()
}

func (g *Group) stepJoin(now time.Time) {
	j := g.Joining
	switch {
	case j.Done:
		g.listenForObjection(now, j)
	case j.Failure != "" || j.opening:
	case j.Whole:
		g.openAnswer(j)
	default:
		g.publish(now, j)
		if j.reading == nil {
			read := readVoucher(voucher.Stream(j.Voucher).Read().Advance(uint64(1+j.Pieces)), func(time.Time) bool { return j.Epoch != 0 })
			read.Got = g.gotAnswer
			read.Doubted = func() {
				j.doubted = true
				g.changed()
			}
			j.reading = g.all.Carrier.Read(now, read)
		}
	}
}

// publish offers the request to neighbours, who ask for it if they have the voucher, and leaves it at the replica.
func (g *Group) publish(now time.Time, j *joining) {
	// Replicas sweep the request like any box, so it is renewed while we wait.
	epoch, left := pigeonhole.Epoch(g.all.Wall().Add(-sweepGrace))
	g.all.alarm.Due(now.Add(min(left, time.Hour)))
	swept := j.Epoch != 0 && (epoch > j.Epoch+1 || epoch < j.Epoch-1)
	// One that is free may also have lost it, and is asked again and again.
	if j.Epoch != 0 && g.all.Carrier.Ways().Free() && g.all.alarm.Due(j.renewAt) {
		swept = true
		j.renewals++
		j.renewAt = now.Add(min(eagerDoubt*time.Duration(1+j.renewals/20), slowDoubt))
		g.all.alarm.Due(j.renewAt)
	}
	if j.request == nil {
		j.request = newParcel(now, voucher.Stream(j.Voucher), j.Payload, carrier.Offer)
		j.request.done = func(_ time.Time, taken, replica bool) {
			switch {
			case taken:
				g.failJoin("%v", pigeonhole.AlreadyExists)
			case replica:
				j.request.deposit = nil
				if j.Published && j.Epoch == g.all.epoch() {
					return
				}
				j.Published, j.Epoch = true, g.all.epoch()
			default:
				j.Published, j.Direct = true, true
				stopWriting(&j.request.deposit, true)
			}
			g.changed()
		}
	}
	if !j.Direct && j.Pieces == 0 {
		g.sendNear(now, j.request)
	}
	j.request.urgent = !j.Published
	if !j.Published || swept && j.Pieces == 0 {
		g.sendFar(now, j.request, swept)
	}
}

func (g *Group) gotAnswer(now time.Time, box carrier.Box) {
	j, piece := g.Joining, box.Data
	switch {
	case box.Tombstone:
		g.failJoin("the answer to the voucher was withdrawn")
	case len(piece) == 0 || piece[0] != wire.Chunk && piece[0] != wire.Final || len(j.Answer) > maxReply:
		g.failJoin("the answer to the voucher is malformed")
	default:
		g.all.Store.PutBox(g.ID, kept(box.Opened, Aside, now))
		j.Pieces, j.Answer, j.Whole = j.Pieces+1, append(j.Answer, piece[1:]...), piece[0] == wire.Final
		j.Published, j.doubted = true, false
		j.request.stop(true)
		if j.Whole {
			j.stop()
		} else {
			j.reading.Expect(now, box.At.Counter()+1, true)
		}
		g.changed()
	}
}

func (g *Group) openAnswer(j *joining) {
	j.opening = true
	keys, answer, exchange := j.Keys, j.Answer, g.all.Exchange
	var who, salt []byte
	var err error
	g.all.Offload(func() { who, salt, err = keys.Open(exchange, answer) }, func(now time.Time) {
		if g.Joining != j || j.Failure != "" {
			return
		}
		var reply *wire.ReplyWho
		if err == nil {
			reply, err = wire.ParseReplyWho(who)
		}
		if err == nil {
			err = g.adopt(now, reply)
		}
		if err != nil {
			g.failJoin("the answer to the voucher was refused: %v", err)
			return
		}
		g.Own = g.Own.At(g.Own.Read().Mutate(salt))
		g.me().Next = g.Own.Read()
		*j = joining{Voucher: j.Voucher, Done: true, Live: g.Own.Read(), ListenUntil: now.Add(objectionFor).Unix()}
		inductor := g.byKey(reply.Places[reply.Introducer].Cap.Key())
		inductor.known, g.Owed.Hello = inductor.Next.Counter(), true // our Introduction is there, or soon after
		g.notice(LetIn, inductor, nil, map[string]string{"check": check(salt)})
		g.changed()
	})
}

// listenForObjection waits for word that a member, who may be the true one, found our voucher already answered.
func (g *Group) listenForObjection(now time.Time, j *joining) {
	if j.ListenUntil == 0 || g.all.Carrier.Ways().Credulous || g.all.alarm.Due(time.Unix(j.ListenUntil, 0)) {
		stopReading(&j.reading)
		return
	}
	if j.reading == nil {
		read := readVoucher(j.Voucher.objection().Read(), func(time.Time) bool { return false })
		read.Limit, read.Expected = 1, false
		read.Got = func(time.Time, carrier.Box) {
			j.reading = nil
			g.warnOfSecondAnswer()
		}
		j.reading = g.all.Carrier.Read(now, read)
	}
}

func (g *Group) warnOfSecondAnswer() {
	if j := g.Joining; j != nil && j.Done && j.ListenUntil != 0 {
		j.ListenUntil = 0
		g.notice(SecondAnswer, nil, nil, nil)
		g.changed()
	}
}

// withdrawal is the tombstones that stop anyone answering our open voucher:
// over the request, and over the place of the answer.
func (g *Group) withdrawal() []pigeonhole.Box {
	if g.IsMember() || g.Joining.Failure != "" {
		return nil
	}
	if j := g.Joining; j.Epoch == 0 && !g.all.Carrier.Ways().Replica {
		return nil // it can only be had from us, and we will no longer give it
	}
	stream := voucher.Stream(g.Joining.Voucher)
	return []pigeonhole.Box{stream.Tombstone(), stream.Advance(1).Tombstone()}
}

// Withdraw takes back our own voucher. The group stays only if messages are queued in it.
func (g *Group) Withdraw(now time.Time) {
	if len(g.all.Store.Outbox(g.ID, 1)) == 0 {
		g.Leave(now)
		return
	}
	g.DiscardBoxes()
	g.Errands = append(g.Errands, g.withdrawal()...)
	g.failJoin("you withdrew the voucher")
}

func (g *Group) runErrands(now time.Time) {
	if g.errand == nil && len(g.Errands) > 0 {
		g.errand = g.all.Carrier.Write(now, carrier.Write{Sealed: &g.Errands[0], Way: carrier.Deposit, Urgent: true,
			Done: func(time.Time, carrier.Outcome) {
				g.errand, g.Errands = nil, g.Errands[1:]
				g.changed()
			},
		})
	}
}
