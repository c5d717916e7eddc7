// The page's steps, in the order of their tabs.
import { measureStep } from "./measure.js";
import { paintStep } from "./paint.js";
import { results } from "./results.js";
import { start } from "./shell.js";

// Checking has a page of its own, on which nothing of the model shows.
const checkStep = { id: "check", title: "Check", address: "check" };

start([paintStep, measureStep, checkStep], [results]);
