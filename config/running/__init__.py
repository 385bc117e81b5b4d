"""What each of Cairn's processes does, on one machine or many: migrate, web, worker, beat and admin."""
