package sim

import (
	"fmt"
	"slices"
	"time"

	"roost/app/api"
)

// What simulated users do, through the operations that the screen calls.

func (n *node) say(target, text string) error {
	_, err := api.Send.Call(n, api.Outgoing{Target: target, Text: text, Confirmed: true})
	return err
}

// history is all of a conversation after a message, or nothing if there is no such conversation.
func (n *node) history(target string, after int64) (all []api.Message) {
	for {
		page, _ := api.History.Call(n, api.HistoryQuery{Target: target, After: after, Forward: true, Limit: 1000})
		if all = append(all, page...); len(page) < 1000 {
			return all
		}
		after = page[len(page)-1].ID
	}
}

// members is how many are in a group as the node sees it, or 0 if it is not in it.
func (n *node) members(group string) int {
	groups, _ := api.Groups.Call(n, api.None{})
	if i := slices.IndexFunc(groups, func(g api.Group) bool { return g.Name == group && g.State == "member" }); i >= 0 {
		return groups[i].Members
	}
	return 0
}

// invite has a newcomer mint a voucher, and a member add it.
func (n *node) invite(group string, newcomer *node) error {
	join, err := api.JoinGroup.Call(newcomer, api.Name{Name: group})
	if err == nil {
		_, err = api.AddMember.Call(n, api.Voucher{Group: group, Voucher: join.Voucher})
	}
	return err
}

// found has the first node make a group and let the others in, one at a time.
func (m *mesh) found(group string, members ...*node) error {
	if _, err := api.CreateGroup.Call(members[0], api.Name{Name: group}); err != nil {
		return err
	}
	for i, newcomer := range members[1:] {
		if err := members[0].invite(group, newcomer); err != nil {
			return err
		}
		in := members[:i+2]
		if !m.until(48*time.Hour, func() bool {
			return !slices.ContainsFunc(in, func(n *node) bool { return n.members(group) < len(in) })
		}) {
			return fmt.Errorf("%s was not let into %s within two simulated days", newcomer.name, group)
		}
	}
	return nil
}
