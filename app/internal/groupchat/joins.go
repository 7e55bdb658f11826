package groupchat

import (
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/chat"
	"roost/app/internal/engine"
	"roost/app/internal/words"
	"roost/proto/airtime"
	"roost/proto/group"
	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/carrier"
)

func (a *Adapter) listJoins(now time.Time, _ api.None) ([]api.Join, error) {
	open, ended := []api.Join{}, []api.Join{}
	for _, g := range a.groups.List() {
		for _, p := range g.Vouchers() {
			if join := a.describeJoin(now, g, p); join.State == "open" || !g.IsMember() {
				open = append(open, join)
			} else {
				ended = append(ended, join)
			}
		}
	}
	slices.Reverse(ended)
	return append(open, ended[:min(len(ended), shownJoins)]...), nil
}

func (a *Adapter) describeJoin(now time.Time, g *group.Group, p group.Progress) api.Join {
	out := api.Join{Group: g.Name, Role: "inductor", Voucher: p.Voucher.String(), Who: api.CleanLine(p.Who), State: "open", Steps: p.Steps, Step: p.Step}
	if p.Newcomer {
		out.Role = "newcomer"
	}
	_, trouble := a.networkTrouble()
	if a.direct == nil {
		_, trouble = a.Boxes.Trouble()
	}
	var write carrier.Progress
	if boxes := g.Sending(now).Boxes; p.Write != nil {
		write = *p.Write
	} else if len(boxes) > 0 {
		write = boxes[0].Progress
	}
	wait := queuedWaits(now, a.slowestRadio())[write.Tag]
	switch {
	case p.Failure != "" && p.Newcomer:
		out.State, out.Note = "failed", api.CleanLine(p.Failure)+"; join again for a new voucher"
	case p.Failure != "":
		out.State, out.Note = "failed", api.CleanLine(p.Failure)
	case p.Step == len(p.Steps):
		out.State = "done"
	case trouble != "":
		out.Note = trouble
	case p.Doubted && !p.Newcomer:
		out.Note = "the replica says that the newcomer withdrew the voucher; if they did, withdraw it here too"
	case p.Doubted:
		out.Note = "the replica calls the answer deleted; get in reach of the member, or withdraw the voucher and make another"
	case wait > chat.NoticeableWait:
		out.Note = "waiting " + words.About(wait) + " for airtime"
	case write.Problem != "":
		out.Note = write.Problem + "; trying again"
	case p.Newcomer && p.Step == len(p.Steps)-1:
		out.Note = "a member has answered; opening that takes a moment"
	case p.Newcomer && (a.direct != nil || p.Step > 1):
		out.Note = "give the voucher to a member in private; they add it, and you are in"
	case !p.Newcomer && p.Step == 0:
		out.Note = "the newcomer must be on and in reach; if this lasts, compare the voucher with theirs, letter by letter"
	case !p.Newcomer && p.Write != nil && !write.Since.IsZero() && now.Sub(write.Since) > faultAfter:
		out.Note = "the newcomer has not taken the answer; it goes when they are on and in reach"
	}
	return out
}

// joining is a join whose seal keys are made.
type joining struct {
	name string
	keys group.SealKeys
}

// prepareJoin makes the seal keys, which takes over half a second, before anything is touched.
func (a *Adapter) prepareJoin(now time.Time, n api.Name) (engine.Work[joining], error) {
	if err := a.canEverJoin(now); err != nil {
		return nil, words.Refuse("a join cannot be sent: %v", err)
	}
	makeKeys := a.groups.KeyMaker()
	return func() (joining, error) { return joining{n.Name, makeKeys()}, nil }, nil
}

// canEverJoin says at once if a request would never fit the hour of the radio that is our only way out.
func (a *Adapter) canEverJoin(now time.Time) error {
	r := a.Boxes.Radio()
	if a.direct == nil || r == nil {
		return a.Boxes.CanEverWrite(now, pigeonhole.MixnetSize)
	}
	_, _, err := r.Queue.Quote(now, airtime.Message, group.RequestFrames(a.Name())...)
	return err
}

func (a *Adapter) joinGroup(now time.Time, j joining) (api.Join, error) {
	g, err := a.group(j.name)
	if err != nil || g.IsMember() {
		name, err := a.newGroupName(j.name)
		if err != nil {
			return api.Join{}, err
		}
		g = a.groups.Join(name, a.Name(), j.keys)
	} else if g.Vouchers()[0].Failure != "" {
		g.Rejoin(a.Name(), j.keys)
	}
	a.Turn.Run(now)
	return a.describeJoin(now, g, g.Vouchers()[0]), nil
}

func (a *Adapter) addMember(now time.Time, v api.Voucher) (api.Join, error) {
	g, err := a.memberOf(v.Group)
	if err != nil {
		return api.Join{}, err
	}
	voucher, err := group.ParseVoucher(v.Voucher)
	if err == nil {
		err = g.Add(now, voucher)
	}
	if err != nil {
		return api.Join{}, words.Refuse("%v", err)
	}
	a.Turn.Run(now)
	joins := g.Vouchers()
	return a.describeJoin(now, g, joins[slices.IndexFunc(joins, func(p group.Progress) bool { return p.Voucher == voucher })]), nil
}

func (a *Adapter) withdraw(now time.Time, v api.Voucher) (api.None, error) {
	g, err := a.group(v.Group)
	switch {
	case err != nil:
		return api.None{}, err
	case !g.IsMember() && !v.Confirmed:
		return api.None{}, words.Remind("this gives up your voucher for %s; joining will need a new one", g.Name)
	case !g.IsMember():
		g.Withdraw(now)
		return api.None{}, nil
	case strings.TrimSpace(v.Voucher) == "":
		return api.None{}, words.Refuse("you are already in %s; name the voucher to stop answering, or leave the group", g.Name)
	}
	voucher, err := group.ParseVoucher(v.Voucher)
	if err == nil && !v.Confirmed {
		return api.None{}, words.Remind("this stops answering that voucher, so it will not let its maker into %s", g.Name)
	}
	if err == nil {
		err = g.StopAdding(voucher)
	}
	if err != nil {
		return api.None{}, words.Refuse("%v", err)
	}
	return api.None{}, nil
}
