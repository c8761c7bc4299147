"""What each screen and button of the workbench does to a study, with no HTTP in it."""
