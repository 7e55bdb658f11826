package engine

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/proto/group"
	"roost/proto/pigeonhole"
)

const (
	maxGroups = 64
	// shownJoins is how many joins that have ended are still listed.
	shownJoins = 5
)

func (e *Engine) group(typed string) (*group.Group, error) {
	var names []string
	for _, g := range e.groups.List() {
		if sameName(g.Name, typed) {
			return g, nil
		}
		names = append(names, g.Name)
	}
	if len(names) == 0 {
		return nil, refuse("there is no group %q; found it with `group create`, or get a voucher with `group join`", typed)
	}
	return nil, refuse("there is no group %q; yours are: %s", typed, strings.Join(names, ", "))
}

// memberOf is group for what only a member can do.
func (e *Engine) memberOf(typed string) (*group.Group, error) {
	g, err := e.group(typed)
	if err == nil && !g.IsMember() {
		return nil, refuse("you are not in %s yet; a member must first add your voucher", g.Name)
	}
	return g, err
}

func (e *Engine) newGroupName(typed string) (string, error) {
	if g, err := e.group(typed); err == nil {
		return "", refuse("you already have a group called %s; the name is yours alone, so choose another", g.Name)
	}
	if len(e.groups.List()) >= maxGroups {
		return "", refuse("you are in %d groups, which is the limit; leave one first", maxGroups)
	}
	return checkName("group's name", typed)
}

func (e *Engine) listGroups(now time.Time, _ api.None) ([]api.Group, error) {
	list := []api.Group{}
	for _, g := range e.groups.List() {
		list = append(list, e.describeGroup(now, g))
	}
	return list, nil
}

func (e *Engine) describeGroup(now time.Time, g *group.Group) api.Group {
	people := g.People(now)
	out := api.Group{Name: g.Name, State: "member", Members: len(people)}
	var stuck []string
	for i, name := range memberNames(people) {
		p := people[i]
		out.People = append(out.People, api.Member{Name: name, Key: hex.EncodeToString(p.Key[:]), Me: p.Me, Behind: p.Behind, Unacked: p.Unacked})
		if p.Stuck {
			stuck = append(stuck, name)
		}
	}
	switch {
	case !g.IsMember():
		own := e.describeJoin(now, g, g.Vouchers()[0])
		out.State, out.Hint = "joining", own.Note
	case len(stuck) > 0:
		out.Hint = fmt.Sprintf("messages from %s have not come, though later ones exist; `group scan` steps past them", strings.Join(stuck, ", "))
	case len(people) == 1 && len(g.Vouchers()) == 0:
		out.Hint = "you are alone here; have a newcomer join, and add the voucher that they give you"
	}
	return out
}

func (e *Engine) listJoins(now time.Time, _ api.None) ([]api.Join, error) {
	open, ended := []api.Join{}, []api.Join{}
	for _, g := range e.groups.List() {
		for _, p := range g.Vouchers() {
			if join := e.describeJoin(now, g, p); join.State == "open" || !g.IsMember() {
				open = append(open, join)
			} else {
				ended = append(ended, join)
			}
		}
	}
	slices.Reverse(ended)
	return append(open, ended[:min(len(ended), shownJoins)]...), nil
}

func (e *Engine) describeJoin(now time.Time, g *group.Group, p group.Progress) api.Join {
	out := api.Join{Group: g.Name, Role: "inductor", Voucher: p.Voucher.String(), Who: api.CleanLine(p.Who), State: "open", Steps: p.Steps, Step: p.Step}
	if p.Newcomer {
		out.Role = "newcomer"
	}
	_, trouble := e.replicaTrouble()
	write := cmp.Or(p.Write, new(g.Sending().Write))
	wait, _ := e.queuedWait(now, *write)
	switch {
	case p.Failure != "":
		if out.State, out.Note = "failed", api.CleanLine(p.Failure); p.Newcomer {
			out.Note += "; join again for a new voucher"
		}
	case p.Step == len(p.Steps):
		out.State = "done"
	case trouble != "":
		out.Note = trouble
	case wait > noticeableWait:
		out.Note = "waiting " + about(wait) + " for airtime"
	case write.Problem != "":
		out.Note = write.Problem + "; trying again"
	case p.Newcomer && p.Write == nil:
		out.Note = "give the voucher to a member in private; they add it, and you are in"
	case !p.Newcomer && p.Step == 0:
		out.Note = "the newcomer must be online once; if this lasts, compare the voucher with theirs"
	}
	return out
}

func (e *Engine) createGroup(now time.Time, n api.Name) (api.Group, error) {
	name, err := e.newGroupName(n.Name)
	if err != nil {
		return api.Group{}, err
	}
	return e.describeGroup(now, e.groups.Create(name, e.name())), nil
}

// joinGroup makes the seal keys, which takes over half a second, before it touches anything.
func (e *Engine) joinGroup(now time.Time, n api.Name) (*Pending, error) {
	if err := e.canEverWrite(now, pigeonhole.MixnetSize); err != nil {
		return nil, refuse("a join cannot be sent: %v", err)
	}
	var keys group.SealKeys
	makeKeys := e.groups.KeyMaker()
	return &Pending{Work: func() { keys = makeKeys() }, writes: true, then: func(now time.Time) (any, error) {
		g, err := e.group(n.Name)
		if err != nil || g.IsMember() {
			name, err := e.newGroupName(n.Name)
			if err != nil {
				return nil, err
			}
			g = e.groups.Join(name, e.name(), keys)
		} else if g.Vouchers()[0].Failure != "" {
			g.Rejoin(e.name(), keys)
		}
		e.run(now)
		return e.describeJoin(now, g, g.Vouchers()[0]), nil
	}}, nil
}

func (e *Engine) addMember(now time.Time, v api.Voucher) (api.Join, error) {
	g, err := e.memberOf(v.Group)
	if err != nil {
		return api.Join{}, err
	}
	voucher, err := group.ParseVoucher(v.Voucher)
	if err == nil {
		err = g.Add(now, voucher)
	}
	if err != nil {
		return api.Join{}, refuse("%v", err)
	}
	e.run(now)
	joins := g.Vouchers()
	return e.describeJoin(now, g, joins[slices.IndexFunc(joins, func(p group.Progress) bool { return p.Voucher == voucher })]), nil
}

func (e *Engine) withdraw(_ time.Time, v api.Voucher) (api.None, error) {
	g, err := e.group(v.Group)
	switch {
	case err != nil:
		return api.None{}, err
	case !g.IsMember():
		g.Withdraw()
		return api.None{}, nil
	case strings.TrimSpace(v.Voucher) == "":
		return api.None{}, refuse("you are already in %s; name the voucher to stop answering, or leave the group", g.Name)
	}
	voucher, err := group.ParseVoucher(v.Voucher)
	if err == nil {
		err = g.StopAdding(voucher)
	}
	if err != nil {
		return api.None{}, refuse("%v", err)
	}
	return api.None{}, nil
}

func (e *Engine) leaveGroup(_ time.Time, n api.Name) (api.None, error) {
	g, err := e.group(n.Name)
	if err != nil {
		return api.None{}, err
	}
	if unsent := e.DB.QueuedMessages(g.ID, maxPage); len(unsent) > 0 && !n.Confirmed {
		return api.None{}, confirm("%s has %s that would never be sent", g.Name, plural(len(unsent), "message", "messages"))
	}
	g.Leave()
	return api.None{}, nil
}

// member finds the one other member with a name or the start of a key.
func (e *Engine) member(now time.Time, who api.Person) (*group.Group, pigeonhole.Key, error) {
	g, err := e.memberOf(who.Group)
	if err != nil {
		return nil, pigeonhole.Key{}, err
	}
	people := g.People(now)
	names, typed := memberNames(people)[1:], strings.ToLower(strings.TrimSpace(who.Member))
	var matches []pigeonhole.Key
	for i, p := range people[1:] {
		if sameName(names[i], typed) || len(typed) >= 6 && strings.HasPrefix(hex.EncodeToString(p.Key[:]), typed) {
			matches = append(matches, p.Key)
		}
	}
	if len(matches) != 1 {
		return nil, pigeonhole.Key{}, refuse("no one member of %s is called %q; the others are: %s", g.Name, who.Member, cmp.Or(strings.Join(names, ", "), "none"))
	}
	return g, matches[0], nil
}

func (e *Engine) removeMember(now time.Time, who api.Person) (api.None, error) {
	g, key, err := e.member(now, who)
	if err == nil {
		g.Remove(key)
	}
	return api.None{}, err
}

func (e *Engine) nameMember(now time.Time, who api.Person) (api.None, error) {
	g, key, err := e.member(now, who)
	if err == nil && who.Petname != "" {
		who.Petname, err = checkName("petname", who.Petname)
	}
	if err == nil {
		g.SetPetname(key, who.Petname)
	}
	return api.None{}, err
}

func (e *Engine) scanGroup(now time.Time, n api.Name) (api.None, error) {
	g, err := e.memberOf(n.Name)
	if err == nil {
		g.Scan(now)
	}
	return api.None{}, err
}
