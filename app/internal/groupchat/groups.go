package groupchat

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/chat"
	"roost/app/internal/names"
	"roost/app/internal/words"
	"roost/proto/group"
	"roost/proto/pigeonhole"
)

const (
	maxGroups = 64
	// shownJoins is how many joins that have ended are still listed.
	shownJoins = 5
)

func (a *Adapter) group(typed string) (*group.Group, error) {
	if i := names.Index(a.groups.List(), func(g *group.Group) string { return g.Name }, typed); i >= 0 {
		return a.groups.List()[i], nil
	}
	var known []string
	for _, g := range a.groups.List() {
		known = append(known, g.Name)
	}
	if len(known) == 0 {
		return nil, words.Refuse("there is no group %q; found it with `group create`, or get a voucher with `group join`", typed)
	}
	return nil, words.Refuse("there is no group %q; yours are: %s", typed, strings.Join(known, ", "))
}

// memberOf is group for what only a member can do.
func (a *Adapter) memberOf(typed string) (*group.Group, error) {
	g, err := a.group(typed)
	switch {
	case err != nil:
		return nil, err
	case !g.IsMember():
		return nil, words.Refuse("you are not in %s yet; a member must first add your voucher", g.Name)
	case g.Expelled:
		return nil, words.Refuse("you have been removed from %s; you can only read its history, or leave it", g.Name)
	}
	return g, nil
}

func (a *Adapter) newGroupName(typed string) (string, error) {
	switch g, err := a.group(typed); {
	case err == nil && g.Expelled:
		return "", words.Refuse("%s still holds the history of the group that you were removed from; "+
			"leave it first, or choose another name", g.Name)
	case err == nil:
		return "", words.Refuse("you already have a group called %s; the name is yours alone, so choose another", g.Name)
	}
	if len(a.groups.List()) >= maxGroups {
		return "", words.Refuse("you are in %d groups, which is the limit; leave one first", maxGroups)
	}
	return names.Check("group's name", typed)
}

func (a *Adapter) listGroups(now time.Time, _ api.None) ([]api.Group, error) {
	list := []api.Group{}
	for _, g := range a.groups.List() {
		list = append(list, a.describeGroup(now, g, g.Unacked()))
	}
	return list, nil
}

// describeGroup is given the counts of what is not acknowledged, since those cost a query and few callers need them.
func (a *Adapter) describeGroup(now time.Time, g *group.Group, unacked map[pigeonhole.Key]int) api.Group {
	followed := g.People(now)
	people := slices.Concat(followed, g.Hidden())
	out := api.Group{Name: g.Name, State: "member", Members: len(followed)}
	var stuck []string
	for i, name := range memberNames(people) {
		p := people[i]
		out.People = append(out.People, api.Member{
			Name: name, Key: hex.EncodeToString(p.Key[:]), Me: p.Me, Behind: p.Behind, Unacked: unacked[p.Key],
			Hidden: i >= len(followed),
		})
		if p.Stuck {
			stuck = append(stuck, name)
		}
	}
	switch {
	case !g.IsMember():
		own := a.describeJoin(now, g, g.Vouchers()[0])
		out.State, out.Hint = "joining", own.Note
	case g.Expelled:
		out.State, out.Hint = "removed", "you have been removed from this group; its history stays until you leave"
	case len(stuck) > 0:
		out.Hint = fmt.Sprintf("messages from %s are missing; roost keeps asking, and any member who has them will answer",
			strings.Join(stuck, ", "))
	case len(people) == 1 && len(g.Vouchers()) == 0:
		out.Hint = "you are alone here; have a newcomer join, and add the voucher that they give you"
	}
	return out
}

func (a *Adapter) createGroup(now time.Time, n api.Name) (api.Group, error) {
	name, err := a.newGroupName(n.Name)
	if err != nil {
		return api.Group{}, err
	}
	return a.describeGroup(now, a.groups.Create(name, a.Name()), nil), nil
}

func (a *Adapter) leaveGroup(now time.Time, n api.Name) (api.None, error) {
	g, err := a.group(n.Name)
	if err != nil {
		return api.None{}, err
	}
	unsent := len(a.DB.QueuedMessages(g.ID, chat.MaxPage))
	for _, box := range g.Sending(now).Boxes {
		unsent += len(box.Lines)
	}
	if unsent > 0 && !n.Confirmed {
		return api.None{}, words.Confirm("this deletes the keys and history of %s, which has %s that would never be sent",
			g.Name, words.Plural(unsent, "message", "messages"))
	}
	if !n.Confirmed {
		question := "this deletes the keys and history of %s from this node"
		if g.IsMember() && !g.Expelled {
			question += ", and tells the others"
		}
		return api.None{}, words.Remind(question, g.Name)
	}
	g.Leave(now)
	return api.None{}, nil
}

func (a *Adapter) scanGroup(now time.Time, n api.Name) (api.None, error) {
	g, err := a.memberOf(n.Name)
	if err == nil {
		g.Scan(now)
	}
	return api.None{}, err
}
