"""Planning sorties: who is in the air, where and when. `planner.plan` is the way in."""
