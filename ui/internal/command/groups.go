package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"roost/app/api"
	"roost/ui/internal/dialog"
	"roost/ui/internal/session"
	"roost/ui/internal/text"
	"roost/ui/internal/widget"
)

func (t *Table) groupCommands() []command {
	var (
		group = param{name: "GROUP", ask: "Which group?", choices: t.targets("group"),
			none: "You are in no group yet. Create or join one in pane 2."}
		anyGroup = param{name: "GROUP", choices: group.choices}
		member   = param{name: "MEMBER", ask: "Which member?", choices: t.members}
		newName  = param{name: "NAME", ask: "What is the new group called?"}
		ownName  = param{name: "NAME", ask: "What is the group called? The name is for your own list."}
		voucher  = param{name: "VOUCHER",
			ask: "Paste the newcomer's voucher. Whoever made it will be able to read the group."}
		anyVoucher = param{name: "VOUCHER"}
		nick       = param{name: "NAME", ask: "What should others call you?"}
	)
	return []command{
		{"group create", []param{newName}, "found a group", func(a []string) { t.createGroup(a[0]) }},
		{"group join", []param{ownName}, "make a voucher to give to a member", func(a []string) { t.joinGroup(a[0]) }},
		{"group add", []param{group, voucher}, "add someone by their voucher", t.addMember},
		{"voucher", []param{anyGroup}, "put your open voucher in the composer", t.voucher},
		{"group members", []param{anyGroup}, "who is in a group, and how far each has read", t.showMembers},
		{"group petname", []param{group, member, petnameParam}, "name a member yourself", t.nameMember},
		{"group scan", []param{group}, "look for missing messages now", t.scan},
		{"group withdraw", []param{group, anyVoucher}, "withdraw your voucher, or stop answering one", t.withdraw},
		{"group remove", []param{group, member}, "shut a member out", t.removeMember},
		{"group hide", []param{group, member}, "stop reading a member", t.hideMember},
		{"group leave", []param{group}, "leave a group and delete its keys and history", t.leave},
		{"nick", []param{nick}, "change your name, and tell the others", t.rename},
	}
}

func (t *Table) rename(a []string) { t.Run("set", "name", a[0]) }

func (t *Table) addMember(a []string) {
	session.Call(t.s, api.AddMember, api.Voucher{Group: a[0], Voucher: a[1]}, func(api.Join) { t.s.Show(session.Join) })
}

func (t *Table) nameMember(a []string) {
	person := api.Person{Group: a[0], Member: a[1], Petname: petname(a[2])}
	session.Do(t.s, api.NameMember, person, "Renamed, on this node only.")
}

func (t *Table) scan(a []string) {
	session.Do(t.s, api.ScanGroup, api.Name{Name: a[0]}, "Scanning "+a[0]+". Streams shows how it goes.")
}

func (t *Table) withdraw(a []string) {
	voucher := api.Voucher{Group: a[0], Voucher: a[1]}
	consent(t, api.Withdraw, &voucher, &voucher.Confirmed, "Withdrawn.")
}

func (t *Table) removeMember(a []string) {
	who := api.Person{Group: a[0], Member: a[1]}
	consent(t, api.RemoveMember, &who, &who.Confirmed, "Removed. The others follow as they hear of it.")
}

func (t *Table) hideMember(a []string) {
	who := api.Person{Group: a[0], Member: a[1]}
	consent(t, api.HideMember, &who, &who.Confirmed, "Hidden here. They can still read the group.")
}

var petnameParam = param{name: "PETNAME", ask: "What will you call them? A lone - gives them back their own name."}

func petname(typed string) string { return text.If(typed != "-", typed) }

func (t *Table) createGroup(name string) {
	session.Call(t.s, api.CreateGroup, api.Name{Name: name}, func(g api.Group) { t.chat.Open(g.Name) })
}

func (t *Table) joinGroup(name string) {
	if strings.HasPrefix(name, "#") { // as on IRC
		t.Run("topic follow", name)
		return
	}
	making := session.Notice{Text: "Making your voucher…"}
	t.s.Notice = making
	session.Call(t.s, api.JoinGroup, api.Name{Name: name}, func(api.Join) {
		if t.s.Notice == making {
			t.s.Notice = session.Notice{}
		}
		t.s.Show(session.Join)
	})
}

func (t *Table) leave(a []string) {
	group := api.Name{Name: a[0]}
	consent(t, api.LeaveGroup, &group, &group.Confirmed, "You have left "+a[0]+".")
}

func (t *Table) members(args []string) []string {
	var names []string
	for _, g := range t.s.Groups {
		for _, m := range g.People {
			if strings.EqualFold(g.Name, args[0]) && !m.Me {
				names = append(names, m.Name)
			}
		}
	}
	return names
}

func (t *Table) showMembers(a []string) {
	name := cmp.Or(a[0], t.chat.Target())
	session.Call(t.s, api.Groups, api.None{}, func(groups []api.Group) {
		i := slices.IndexFunc(groups, func(g api.Group) bool { return strings.EqualFold(g.Name, name) })
		if i < 0 {
			t.s.Refuse("Open a group first, or name one: /group members GROUP.")
			return
		}
		g := groups[i]
		var facts []widget.Fact
		for _, m := range g.People {
			about := text.Dots("key "+text.Head(m.Key, 16), text.If(m.Me, "you"),
				text.If(m.Hidden, "hidden here; can still read"),
				text.If(m.Unacked > 0, fmt.Sprint("has not acknowledged ", m.Unacked, " of yours")),
				text.If(m.Behind > 0, fmt.Sprint(m.Behind, " of theirs have not arrived")))
			facts = append(facts, widget.Fact{Label: m.Name, Value: about})
		}
		key := func(name, label, command string) session.Key {
			return session.Bind(name, label, "", func() { t.Run(command, g.Name) })
		}
		dialog.Show(t.s, "Members of "+g.Name, dialog.Facts(facts...),
			key("a", "add", "group add"), key("n", "petname", "group petname"), key("x", "remove", "group remove"),
			key("h", "hide", "group hide"))
	})
}

func isOurVoucher(j api.Join) bool { return j.Role == "newcomer" && j.State == "open" }

// voucher puts an open voucher of ours where it can be sent. It does not send it.
func (t *Table) voucher(a []string) {
	group := a[0]
	session.Call(t.s, api.Joins, api.None{}, func(joins []api.Join) {
		var items []dialog.Item
		for _, j := range joins {
			if isOurVoucher(j) && (group == "" || strings.EqualFold(group, j.Group)) {
				items = append(items, dialog.Item{Label: j.Group, Do: func() { t.insertVoucher(j, joins) }})
			}
		}
		t.pick(dialog.Menu{Title: "Your voucher for which group?", Items: items},
			"You have no open voucher. /group join NAME makes one.")
	})
}

func (t *Table) insertVoucher(j api.Join, joins []api.Join) {
	var items []dialog.Item
	for _, c := range t.s.Conversations {
		if slices.ContainsFunc(joins, func(o api.Join) bool { return o.Group == c.Target && isOurVoucher(o) }) {
			continue // nobody there can hear us yet
		}
		item := dialog.Item{Label: c.Target, Detail: c.Detail, Do: func() {
			t.chat.Open(c.Target)
			t.chat.Lend(j.Voucher)
			t.s.Say("Your voucher for " + j.Group + " is in the composer. Enter sends it.")
		}}
		if c.Target == t.chat.Target() && t.s.Pane == session.Chat {
			item.Do()
			return
		}
		items = append(items, item)
	}
	t.pick(dialog.Menu{Title: "Send your voucher where?", Items: items, Selected: t.chat.Target()},
		"You have no conversation to send it in. Copy it from the Join pane, and pass it on some other way.")
}

// pick opens a menu only if there is a choice to make.
func (t *Table) pick(m dialog.Menu, none string) {
	switch len(m.Items) {
	case 0:
		t.s.Refuse(none)
	case 1:
		m.Items[0].Do()
	default:
		dialog.Choose(t.s, m)
	}
}
