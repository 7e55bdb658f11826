package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"roost/app/api"
)

func (c *cli) groupCommand() *cobra.Command {
	create := command("create NAME", "Found a group.", "roost group create ridge", func(args []string) error {
		group, err := call(c, api.CreateGroup, api.Name{Name: args[0]})
		if err != nil {
			return err
		}
		hint("Founded %s. A newcomer runs roost group join, and you answer with roost group add.", group.Name)
		return c.print(group, "")
	})
	list := command("list", "List your groups, and how joins are going.", "roost group list", c.listGroups)
	members := command("members NAME", "List a group's members.", "roost group members ridge", c.listMembers)
	petname := command("petname NAME MEMBER [PETNAME]", "Name a member yourself, or give back their own name.", "roost group petname ridge bo Bodil", func(args []string) error {
		return do(c, api.NameMember, api.Person{Group: args[0], Member: args[1], Petname: optional(args, 2)})
	})
	scan := command("scan NAME", "Look for missing messages now, rather than in a while.", "roost group scan ridge", func(args []string) error {
		return do(c, api.ScanGroup, api.Name{Name: args[0]})
	})
	withdraw := c.asks(command("withdraw NAME [VOUCHER...]", "Withdraw your voucher, or stop answering a newcomer's.", "roost group withdraw ridge", func(args []string) error {
		voucher, err := textOf(args[1:])
		if err != nil {
			return err
		}
		given := api.Voucher{Group: args[0], Voucher: voucher}
		return doConfirmed(c, api.Withdraw, &given, &given.Confirmed)
	}))
	remove := c.asks(command("remove NAME MEMBER", `Shut a member out.

They cannot read what a member writes once that member has learnt of it. Everyone else must run roost 0.2 or later.`,
		"roost group remove ridge cy", func(args []string) error {
			who := api.Person{Group: args[0], Member: args[1]}
			return doConfirmed(c, api.RemoveMember, &who, &who.Confirmed)
		}))
	hide := c.asks(command("hide NAME MEMBER", "Stop reading a member, who can still read the group.",
		"roost group hide ridge cy", func(args []string) error {
			who := api.Person{Group: args[0], Member: args[1]}
			return doConfirmed(c, api.HideMember, &who, &who.Confirmed)
		}))
	leave := c.asks(command("leave NAME", "Leave a group, and delete its keys and history here.", "roost group leave ridge",
		func(args []string) error {
			group := api.Name{Name: args[0]}
			return doConfirmed(c, api.LeaveGroup, &group, &group.Confirmed)
		}))
	add := c.addCommand()
	completes(c, api.Groups, func(g api.Group) string { return g.Name }, add, members, petname, scan, withdraw, remove, hide, leave)
	return family("group", "Found, join and look after private groups.", `roost group create ridge           ada founds it
roost group join ridge             bo prints a voucher, and gives it to ada
roost group add ridge VOUCHER      ada answers it`,
		create, c.joinCommand(), add, list, members, petname, scan, withdraw, remove, hide, leave)
}

func (c *cli) joinCommand() *cobra.Command {
	var wait bool
	cmd := command("join NAME", `Print a voucher to give to a member.

NAME is only for your own list. Run it again to see the same voucher.`, `roost group join ridge
roost group join ridge --wait`, func(args []string) error {
		join, err := call(c, api.JoinGroup, api.Name{Name: args[0]})
		if err == nil {
			err = c.print(join, join.Voucher)
		}
		if err != nil {
			return err
		}
		hint("Give this to a member, by a way you trust. They run: roost group add GROUP VOUCHER")
		hint("The group will know you as %s.", join.Who)
		return c.finishJoin(join, wait)
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until you are a member")
	return cmd
}

func (c *cli) addCommand() *cobra.Command {
	var wait bool
	cmd := command("add NAME VOUCHER...", `Answer a newcomer's voucher.

Whoever made the voucher will be able to read the group. It may be broken into
pieces, and - reads it from standard input. roost group list shows the progress.`, `roost group add ridge 5mVq0cXhT3yJ8kPz1LwN6dRb2sGf9aEu4oHi7tYxCQk=
roost group add ridge - --wait < voucher.txt`, func(args []string) error {
		voucher, err := textOf(args[1:])
		if err != nil {
			return err
		}
		join, err := call(c, api.AddMember, api.Voucher{Group: args[0], Voucher: voucher})
		if err == nil {
			err = c.print(join, "")
		}
		if err != nil {
			return err
		}
		if !wait {
			hint("Answering the voucher. roost group list shows the progress.")
		}
		return c.finishJoin(join, wait)
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until the newcomer is a member")
	return cmd
}

// finishJoin leaves signals alone, so that an interrupted wait does not look like a success.
func (c *cli) finishJoin(started api.Join, wait bool) error {
	if !wait {
		c.remindToStart()
		return nil
	}
	shown := ""
	return c.watch(context.Background(), func(conn api.Conn) error {
		joins, err := api.Joins.Call(conn, api.None{})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(joins, func(j api.Join) bool { return j.Voucher == started.Voucher && j.Role == started.Role })
		switch {
		case i < 0:
			return errors.New("the voucher was withdrawn; make a new one with roost group join")
		case joins[i].State == "failed":
			return errors.New(joins[i].Note)
		case joins[i].State == "done":
			return errDone
		case progress(joins[i]) != shown:
			shown = progress(joins[i])
			hint("%s", shown)
		}
		return nil
	})
}

func progress(j api.Join) string {
	return phrases(when(j.Role == "inductor", "adding "+cmp.Or(j.Who, "a newcomer")),
		cmp.Or(when(j.State == "failed", "failed"), fmt.Sprintf("%d of %d steps done", j.Step, len(j.Steps))), j.Note)
}

func (c *cli) listGroups([]string) error {
	var groups []api.Group
	var joins []api.Join
	err := c.with(func(conn api.Conn) (err error) {
		if groups, err = api.Groups.Call(conn, api.None{}); err == nil {
			joins, err = api.Joins.Call(conn, api.None{})
		}
		return err
	})
	if err != nil {
		return err
	}
	type line struct {
		api.Group
		Joins []api.Join `json:"joins,omitempty"`
	}
	var lines []line
	for _, g := range groups {
		lines = append(lines, line{g, slices.DeleteFunc(slices.Clone(joins), func(j api.Join) bool { return j.Group != g.Name || j.State == "done" })})
	}
	return printTable(c, lines, "You are in no group. Use roost group create, or roost group join.", "NAME STATE MEMBERS NOTE", func(l line) []any {
		note := ""
		for _, j := range l.Joins {
			note += when(note != "", "; ") + progress(j)
		}
		return []any{l.Name, l.State, l.Members, cmp.Or(note, l.Hint)}
	})
}

func (c *cli) listMembers(args []string) error {
	groups, err := call(c, api.Groups, api.None{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(groups, func(g api.Group) bool { return sameName(g.Name, args[0]) })
	if i < 0 {
		return fmt.Errorf("there is no group %q; roost group list shows yours", args[0])
	}
	return printTable(c, groups[i].People, "You are still joining.", "NAME KEY NOTE", func(m api.Member) []any {
		return []any{m.Name, fmt.Sprintf("%.16s", m.Key), phrases(when(m.Me, "you"),
			when(m.Hidden, "hidden here; can still read"),
			when(m.Unacked > 0, fmt.Sprint("has not acknowledged ", m.Unacked, " of yours")),
			when(m.Behind > 0, fmt.Sprint(m.Behind, " of theirs have not arrived")))}
	})
}
