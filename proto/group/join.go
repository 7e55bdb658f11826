package group

import (
	"encoding/base64"
	"fmt"
	"time"

	"roost/proto/group/internal/voucher"
	"roost/proto/group/internal/wire"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/client"
)

// maxReply is more than the sealed answer for the largest group.
const maxReply = 512 << 10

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
	Published bool
	Epoch     int64 // in which it was last published
	Pieces    int   // of the answer
	Answer    []byte
	Whole     bool
	Failure   string

	Done       bool
	Live       pigeonhole.ReadCap // our stream as the group knows it
	Introduced bool               // we have read our own Introduction

	write    *client.Write
	follower *client.Follower
	opening  bool
}

// Join mints a voucher for a new group.
func (all *Groups) Join(name, ownName string, keys SealKeys) *Group {
	g := all.add(name, ownName)
	g.mint(keys)
	return g
}

// Rejoin mints another voucher after one has failed, and keeps what is queued.
func (g *Group) Rejoin(ownName string, keys SealKeys) {
	g.Joining.stop(g)
	g.newStream(ownName)
	g.mint(keys)
}

func (g *Group) mint(keys SealKeys) {
	payload := voucher.Payload(g.Own, keys.Public, g.me().Name)
	g.Joining = &joining{Voucher: voucher.Of(payload), Payload: payload, Keys: keys}
}

func (j *joining) stop(g *Group) {
	if j != nil {
		g.all.Client.Abandon(j.write)
		j.follower.Stop()
		j.write, j.follower = nil, nil
	}
}

func (g *Group) failJoin(format string, args ...any) {
	g.Joining.stop(g)
	g.Joining.Failure, g.Joining.Keys, g.Joining.Answer = fmt.Sprintf(format, args...), SealKeys{}, nil
	g.changed()
}

func (g *Group) stepJoin(now time.Time) {
	j := g.Joining
	switch {
	case j.Done || j.Failure != "" || j.opening:
	case j.Whole:
		g.openAnswer(j)
	default:
		// Replicas sweep the request like any box, so it is renewed while we wait.
		if epoch := g.all.settledEpoch(now); j.write == nil && (!j.Published || epoch > j.Epoch+1 || epoch < j.Epoch-1) {
			g.publish(j)
		}
		if j.follower == nil && j.Published {
			at := voucher.Stream(j.Voucher).Read().Advance(uint64(1 + j.Pieces))
			j.follower = g.all.Client.Follow(now, &client.Follower{At: at, Expected: true, Got: g.gotAnswer})
		}
	}
}

func (g *Group) publish(j *joining) {
	j.write = g.all.Client.Write(&client.Write{Box: voucher.Stream(j.Voucher).Seal(j.Payload), Urgent: !j.Published,
		Done: func(_ time.Time, code pigeonhole.Code) {
			if j.write = nil; code != pigeonhole.Success {
				g.failJoin("%v", code)
				return
			}
			j.Published, j.Epoch = true, g.all.epoch()
			g.changed()
		}})
}

func (g *Group) gotAnswer(_ time.Time, _ pigeonhole.ReadCap, content client.Content) {
	j, piece := g.Joining, content.Data
	switch {
	case content.Tombstone:
		g.failJoin("the answer to the voucher was withdrawn")
	case len(piece) == 0 || piece[0] != wire.Chunk && piece[0] != wire.Final || len(j.Answer) > maxReply:
		g.failJoin("the answer to the voucher is malformed")
	default:
		j.Pieces, j.Answer, j.Whole = j.Pieces+1, append(j.Answer, piece[1:]...), piece[0] == wire.Final
		if j.Whole {
			j.stop(g)
		}
		g.changed()
	}
}

func (g *Group) openAnswer(j *joining) {
	j.opening = true
	keys, answer, exchange := j.Keys, j.Answer, g.all.Exchange
	var who, salt []byte
	var err error
	g.all.Offload(func() { who, salt, err = keys.Open(exchange, answer) }, func(time.Time) {
		if g.Joining != j || j.Failure != "" {
			return
		}
		var reply *wire.ReplyWho
		if err == nil {
			reply, err = wire.ParseReplyWho(who)
		}
		if err == nil {
			err = g.adopt(reply)
		}
		if err != nil {
			g.failJoin("the answer to the voucher was refused: %v", err)
			return
		}
		g.Own = g.Own.At(g.Own.Read().Mutate(salt))
		*j = joining{Voucher: j.Voucher, Done: true, Live: g.Own.Read()}
		g.notice("%s let you in; you see what is written from now on", reply.Places[reply.Introducer].Name)
		g.changed()
	})
}

// withdrawal is the tombstones that stop anyone answering our open voucher:
// over the request, and over the place of the answer.
func (g *Group) withdrawal() []pigeonhole.Box {
	if g.IsMember() || g.Joining.Failure != "" {
		return nil
	}
	stream := voucher.Stream(g.Joining.Voucher)
	return []pigeonhole.Box{stream.Tombstone(), stream.Advance(1).Tombstone()}
}

// Withdraw takes back our own voucher. The group stays only if messages are queued in it.
func (g *Group) Withdraw() {
	if len(g.all.Store.Outbox(g.ID, 1)) == 0 {
		g.Leave()
		return
	}
	g.Errands = append(g.Errands, g.withdrawal()...)
	g.failJoin("you withdrew the voucher")
}

func (g *Group) runErrands() {
	if g.errand == nil && len(g.Errands) > 0 {
		g.errand = g.all.Client.Write(&client.Write{Box: g.Errands[0], Urgent: true, Done: func(time.Time, pigeonhole.Code) {
			g.errand, g.Errands = nil, g.Errands[1:]
			g.changed()
		}})
	}
}
